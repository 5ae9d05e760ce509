//! The system call filter. It takes away the parts of the kernel that no test or build needs, and through which a
//! sandbox is most often left.
//!
//! A refused call fails with `ENOSYS`, as on a kernel that lacks it, so programs fall back to an older one by themselves.

use anyhow::Result;

#[cfg(not(target_os = "linux"))]
pub fn filter() -> Result<Vec<u8>> {
    anyhow::bail!("it needs Linux")
}

/// The filter, as bubblewrap's `--seccomp` reads it.
#[cfg(target_os = "linux")]
pub fn filter() -> Result<Vec<u8>> {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    let refusal = SeccompAction::Errno(libc::ENOSYS as u32);
    let filter =
        SeccompFilter::new(linux::rules()?, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?;
    let program = BpfProgram::try_from(filter)?;

    let mut bytes = Vec::new();
    for instruction in linux::REFUSE_X32.iter().chain(&program) {
        bytes.extend(instruction.code.to_ne_bytes());
        bytes.extend([instruction.jt, instruction.jf]);
        bytes.extend(instruction.k.to_ne_bytes());
    }
    Ok(bytes)
}

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::BTreeMap;

    use anyhow::Result;
    use libc::*;
    use seccompiler::{SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompRule, sock_filter};

    #[rustfmt::skip]
    const ALWAYS_REFUSED: &[c_long] = &[
        // Namespaces and mounts. A filter cannot read the flags of `clone3`.
        SYS_unshare, SYS_setns, SYS_clone3, SYS_mount, SYS_umount2, SYS_pivot_root, SYS_chroot, SYS_open_tree,
        SYS_move_mount, SYS_fsopen, SYS_fsconfig, SYS_fsmount, SYS_fspick, SYS_mount_setattr, SYS_open_by_handle_at,
        // Reaching into other processes.
        SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_pidfd_getfd,
        // The user's keyring and the kernel's log, which no namespace hides.
        SYS_add_key, SYS_keyctl, SYS_request_key, SYS_syslog,
        // Large interfaces with a record of faults.
        SYS_bpf, SYS_perf_event_open, SYS_userfaultfd, SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register,
        // Running the machine.
        SYS_init_module, SYS_finit_module, SYS_delete_module, SYS_kexec_load, SYS_reboot, SYS_swapon, SYS_swapoff,
        SYS_acct, SYS_quotactl,
    ];

    /// Others, such as a virtual machine's sockets to its host, are not confined by the network namespace.
    const SOCKET_FAMILIES: [c_int; 4] = [AF_UNIX, AF_INET, AF_INET6, AF_NETLINK];

    /// On x86-64, each call has a second number from here up, which would pass the rules.
    const FIRST_X32_CALL: u32 = 0x4000_0000;
    pub const REFUSE_X32: [sock_filter; 3] = [
        sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: 0 },
        sock_filter { code: (BPF_JMP | BPF_JGE | BPF_K) as u16, jt: 0, jf: 1, k: FIRST_X32_CALL },
        sock_filter { code: (BPF_RET | BPF_K) as u16, jt: 0, jf: 0, k: SECCOMP_RET_ERRNO | ENOSYS as u32 },
    ];

    fn first_argument(comparison: SeccompCmpOp, value: c_int) -> Result<SeccompCondition> {
        Ok(SeccompCondition::new(0, SeccompCmpArgLen::Dword, comparison, value as u64)?)
    }

    /// The refused calls. One with a rule is refused only where all the rule's conditions hold.
    pub fn rules() -> Result<BTreeMap<i64, Vec<SeccompRule>>> {
        let mut rules = BTreeMap::from_iter(ALWAYS_REFUSED.iter().map(|call| (*call, Vec::new())));

        let makes_user_namespace = first_argument(SeccompCmpOp::MaskedEq(CLONE_NEWUSER as u64), CLONE_NEWUSER)?;
        rules.insert(SYS_clone, vec![SeccompRule::new(vec![makes_user_namespace])?]);

        let is_other_family = SOCKET_FAMILIES.iter().map(|family| first_argument(SeccompCmpOp::Ne, *family));
        rules.insert(SYS_socket, vec![SeccompRule::new(is_other_family.collect::<Result<_>>()?)?]);
        Ok(rules)
    }
}
