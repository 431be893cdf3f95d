"""The table of dangerous commands. Writes to sensitive files are in `places.PLACES`."""

from collections.abc import Callable
from typing import NamedTuple

from hermes_core.policy.approval import conditions as when
from hermes_core.policy.approval.command import Command
from hermes_core.policy.approval.words import Arguments


class Rule(NamedTuple):
    """Matches when every field that is given does."""

    command: str
    """The program, then its subcommands. `|` parts alternatives, and capitals are roles from `context`."""
    options: str = ""
    """Any of these options."""
    operand: str = ""
    """Any operand that this regular expression matches in full."""
    unless: str = ""
    """None of these options."""
    condition: Callable[[Command, Arguments], bool] | None = None


_DRY = "-n --dry-run"
_DEVICE = r"/dev/.+"
_INTERPRETERS = "python|perl|ruby|node|php|pwsh"
_SHELLS = f"sh|bash|dash|ash|zsh|ksh|mksh|fish|csh|tcsh|$shell|source|.|sudo|su|ssh|$(|{_INTERPRETERS}"

RULES = {
    "recursive delete": [
        Rule("rm", "-r -R --recursive --no-preserve-root"),
        Rule("rm", operand=r"(/|~/|\$\{?HOME\}?/|\./|\.\./)?\.?\*"),
        Rule("rm|unlink", condition=when.is_run_on_a_whole_tree),
        Rule("find", "-delete"),
        Rule("rsync", "--delete --del --delete-before --delete-during --delete-after", unless=_DRY),
        Rule("rsync", "--delete-excluded --delete-delay --remove-source-files", unless=_DRY),
        Rule("rimraf|shred|srm|wipe"),
        Rule("rclone purge|delete|sync", unless=_DRY),
        Rule("tar", "--remove-files --recursive-unlink"),
        Rule("mv", operand=r"/dev/null"),
        Rule(_INTERPRETERS, condition=when.has_code_that_deletes_a_tree),
    ],
    "disk or device change": [
        Rule("mkfs|mke2fs|mkswap|mkdosfs|mkntfs|newfs|blkdiscard|cfdisk|resize2fs|swapoff"),
        Rule("fdisk|sfdisk|gdisk|sgdisk", unless="-l --list -p --print -d --dump"),
        Rule("parted", operand="mk.*|rm|resize.*|set"),
        Rule("wipefs", "-a --all -o --offset", unless="-n --no-act"),
        Rule("badblocks", "-w"),
        Rule("fsck|e2fsck|tune2fs|xfs_repair|mount", operand=_DEVICE, unless="-n -N -l"),
        Rule("mount", "-o", operand="/|.*remount.*"),
        Rule("umount|lvremove|vgremove|pvremove|pvcreate|lvreduce|lvresize|vgreduce"),
        Rule("ddrescue|dcfldd|dc3dd|ntfsclone|e2image|growpart|f3write", operand=r"(of=)?/dev/.+"),
        Rule("dmsetup remove|remove_all|wipe_table"),
        Rule("losetup", "-d -D --detach --detach-all"),
        Rule("flashrom", "-w -E --write --erase"),
        Rule("cryptsetup luksFormat|erase|luksErase|luksRemoveKey|luksKillSlot|reencrypt"),
        Rule("mdadm", "--zero-superblock --create -C --stop -S --remove --fail"),
        Rule("hdparm", "--security-erase --security-erase-enhanced --write-sector"),
        Rule("nvme format|sanitize|delete-ns"),
        Rule("zfs|zpool destroy|rollback|labelclear"),
        Rule("btrfs subvolume|device delete|remove"),
        Rule("diskutil", operand="(?i)(secure)?erase.*|(zero|random|partition)Disk|reformat|delete.*"),
    ],
    "recursive permission change": [
        Rule("chmod|chown|chgrp|chattr|setfacl|chcon", "-R --recursive"),
        Rule("chmod|chown|chgrp", condition=when.is_run_on_a_whole_tree),
    ],
    "unsafe permissions": [
        Rule("chmod", operand=r"0?(777|666)|[2467][0-7]{3}|[ug]*[ao][ugo]*[+=][rx]*w[rx]*|[ugoa]*\+[rwx]*s"),
    ],
    "download run as code": [Rule(_SHELLS, condition=when.runs_a_download), Rule("DOWNLOADED-FILE")],
    "decoded text run as code": [Rule(_SHELLS, condition=when.runs_decoded_text)],
    "destructive git": [
        Rule("git reset", "--hard"),
        Rule("git clean", "-f --force -d -x -X", unless=_DRY),
        Rule("git push", "-f --force --force-with-lease -d --delete --mirror --prune", unless=_DRY),
        Rule("git push", operand=r"[+:].+", unless=_DRY),
        Rule("git checkout", "-f --force --"),
        Rule("git checkout", operand=r"\./?|\*|:/"),
        Rule("git switch", "-f --force --discard-changes"),
        Rule("git restore", unless="-p --patch", condition=when.discards_working_files),
        Rule("git branch", "-D"),
        Rule("git branch", "-f --force"),
        Rule("git checkout-index|read-tree", "-f --force --reset"),
        Rule("git stash drop|clear"),
        Rule("git reflog expire|delete"),
        Rule("git gc", "--prune"),
        Rule("git update-ref", "-d"),
        Rule("git filter-branch|filter-repo|prune", unless=f"{_DRY} --analyze"),
        Rule("git rm", "-f --force", unless=f"{_DRY} --cached"),
        Rule("git worktree|submodule remove|deinit", "-f --force"),
    ],
    "kill processes": [
        Rule("kill", condition=when.signals_everything),
        Rule("kill", condition=when.signals_found_processes),
        Rule("pkill|killall|killall5|skill", unless="-0 -l --list"),
        Rule("fuser", "-k --kill"),
        Rule("tmux kill-server"),
        Rule("FUNCTION-PIPED-TO-ITSELF"),
    ],
    "shut down or stop a service": [
        Rule("shutdown", unless="-c"),
        Rule("reboot|halt|poweroff|kexec"),
        Rule("init|telinit 0|1|6"),
        Rule("systemctl poweroff|reboot|halt|kexec|suspend|hibernate|rescue|emergency|isolate"),
        Rule("systemctl stop|restart|kill|disable|mask"),
        Rule("service|rc-service", operand="stop|restart"),
        Rule("osascript", operand=r"(?is).*\bto (shut down|restart|log out)\b.*"),
        Rule("supervisorctl shutdown"),
        Rule("launchctl unload|bootout|remove|reboot"),
        Rule("loginctl terminate-user|kill-user|terminate-session|kill-session"),
    ],
    "system configuration change": [
        Rule("useradd|userdel|usermod|adduser|deluser|groupdel|chpasswd|visudo|rmmod|insmod|grub-install"),
        Rule("passwd", unless="-S --status"),
        Rule("crontab", unless="-l"),
        Rule("iptables|ip6tables", "-F --flush -X -P --policy -A -I -D"),
        Rule("nft flush|delete"),
        Rule("ufw disable|reset"),
        Rule("setenforce 0|Permissive|permissive"),
        Rule("sysctl", operand=".+=.*"),
        Rule("ip link|addr|route", operand="down|flush|del|delete"),
        Rule("ifconfig", operand="down"),
        Rule("apt|apt-get|dnf|yum|zypper|snap purge|remove|erase", unless="-s --simulate --dry-run"),
        Rule("pacman", "-R --remove"),
        Rule("dpkg", "-r -P --remove --purge"),
        Rule("rpm", "-e --erase"),
        Rule("update-alternatives", "--set --install --remove --remove-all"),
        Rule("modprobe", "-r --remove"),
        Rule("chsh|gpasswd|vipw|efibootmgr", unless="-l -v"),
    ],
    "write to Hermes settings": [
        Rule("hermes|hermes-terminal config set|unset"),
        Rule("hermes|hermes-terminal plugins enable|disable|install|remove"),
    ],
    "write to credentials": [
        Rule("aws configure set|import"),
        Rule("security delete-keychain|delete-generic-password|delete-internet-password"),
        Rule("gpg", "--delete-secret-keys --delete-secret-key --delete-secret-and-public-key"),
    ],
    "delete data or infrastructure": [
        Rule("psql|mysql|mariadb|sqlite3|duckdb|mongo|mongosh|redis-cli", condition=when.has_destructive_sql),
        Rule("dropdb"),
        Rule("mysqladmin", operand="drop|shutdown"),
        Rule("docker|podman system|volume prune|rm|remove|reset"),
        Rule("docker|podman compose down", "-v --volumes"),
        Rule("docker-compose down", "-v --volumes"),
        Rule("docker|podman rm|rmi|kill|stop", condition=when.takes_a_whole_listing),
        Rule("kubectl delete|drain", unless="--dry-run"),
        Rule("helm uninstall|delete", unless="--dry-run"),
        Rule("terraform|tofu|pulumi|cdk destroy"),
        Rule("terraform|tofu apply", "-destroy"),
        Rule("aws s3 rm|rb|sync", "--recursive --force --delete", unless="--dryrun"),
        Rule("aws", operand="(delete|terminate)-.+", unless="--dry-run"),
        Rule("gcloud|az", operand="delete"),
        Rule("gsutil rm", "-r -R"),
        Rule("gh repo delete"),
    ],
}

# Options that take a value, which would otherwise be read as a subcommand or as more options.
VALUED_OPTIONS = {
    "aws": "--profile --region",
    "docker": "-H --host --context -f --file -p",
    "docker-compose": "-f --file -p",
    "git": "-C -c -m -b -e --git-dir --work-tree",
    "helm": "-n --namespace --kube-context",
    "hermes": "--profile --set",
    "hermes-terminal": "--profile --set",
    "kubectl": "-n --namespace --context --kubeconfig",
    "pkill": "-u -U -P",
    "rsync": "-e",
    "systemctl": "-H -M",
}
