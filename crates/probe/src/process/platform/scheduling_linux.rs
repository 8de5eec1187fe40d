//! How Linux is to schedule a process.

use tokio::process::Command;

/// How long a thread may keep its core. Kernels before 6.12 use their own value.
const TURN_NANOS: u64 = 10_000_000;

/// Has `command` and all that it starts scheduled as batch work, at the same priority: a thread that wakes up waits for
/// its turn. Where cores are busy, a browser's processes otherwise interrupt each other for every single message.
pub(crate) fn schedule_as_batch(command: &mut Command) {
    // SAFETY: the closure makes only system calls that are safe between fork and exec, and allocates nothing.
    #[allow(unsafe_code)]
    unsafe {
        command.pre_exec(|| {
            let attributes = libc::sched_attr {
                size: size_of::<libc::sched_attr>() as u32,
                sched_policy: libc::SCHED_BATCH as u32,
                sched_nice: libc::getpriority(libc::PRIO_PROCESS, 0),
                sched_runtime: TURN_NANOS,
                ..std::mem::zeroed()
            };
            // A policy that the user has chosen stays. A refusal only costs time.
            if libc::sched_getscheduler(0) == libc::SCHED_OTHER {
                libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
            }
            Ok(())
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn children_are_batch_work_too_and_keep_their_priority() {
        let policy_and_nice = async |prepare: fn(&mut Command)| {
            let mut command = Command::new("sh");
            prepare(command.args(["-c", "cut -d ' ' -f 19,41 /proc/self/stat; exit"]));
            let output = String::from_utf8(command.output().await.unwrap().stdout).unwrap();
            let (nice, policy) = output.trim().split_once(' ').unwrap();
            (policy.parse::<i32>().unwrap(), nice.to_owned())
        };
        let (_, usual_nice) = policy_and_nice(|_| ()).await;
        assert_eq!(policy_and_nice(schedule_as_batch).await, (libc::SCHED_BATCH, usual_nice));
    }
}
