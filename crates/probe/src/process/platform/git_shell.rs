//! Finds the `sh` of Git for Windows, whose installer puts only `git` on the `PATH`.

use std::path::{Path, PathBuf};

/// `git` is that program's path, and `programs` are the folders that programs are installed in.
pub(super) fn find(git: Option<&Path>, programs: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    // `git` is in `cmd` or in `mingw64/bin`. The `sh` in `bin` sets the `PATH` up, unlike the one in `usr/bin`.
    let homes = git.into_iter().flat_map(|git| git.ancestors().skip(2).take(2)).map(Path::to_owned);
    homes.chain(programs.map(|dir| dir.join("Git"))).map(|home| home.join("bin").join("sh.exe")).find(|sh| sh.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shell_is_beside_git_or_where_git_is_installed() {
        let programs = tempfile::tempdir().unwrap();
        let (home, nowhere) = (programs.path().join("Git"), std::iter::empty);
        let sh = home.join("bin").join("sh.exe");
        assert_eq!(find(Some(&home.join("cmd/git.exe")), nowhere()), None);
        std::fs::create_dir_all(home.join("bin")).unwrap();
        std::fs::write(&sh, "").unwrap();
        for git in ["cmd/git.exe", "mingw64/bin/git.exe"] {
            assert_eq!(find(Some(&home.join(git)), nowhere()).as_ref(), Some(&sh));
        }
        assert_eq!(find(None, [programs.path().to_owned()].into_iter()), Some(sh));
    }
}
