//! The help text. This test also makes `cargo test` build the binary that the end-to-end tests run.

#[test]
fn help_lists_the_commands_and_the_exit_codes() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_uiproof")).arg("--help").output().unwrap();
    assert!(output.status.success());
    insta::assert_snapshot!(String::from_utf8(output.stdout).unwrap());
}
