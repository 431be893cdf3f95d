#!/bin/bash
# shellcheck source-path=SCRIPTDIR source=common.sh
. "$(dirname "$0")/common.sh"

mkdir upper work root
mount -t overlay -o "lowerdir=$CACHE/debian,upperdir=upper,workdir=work" overlay root
mount -t proc proc root/proc
mount --rbind /dev root/dev
mkdir -p root/run/sshd

ssh-keygen -q -t ed25519 -N '' -f root/etc/ssh/host_key
ssh-keygen -q -t ed25519 -N '' -f id
install -m 644 id.pub root/etc/ssh/authorized_keys
echo "[127.0.0.1]:$SSHD_PORT $(cat root/etc/ssh/host_key.pub)" >known_hosts
printf 'UserKnownHostsFile %s\nGlobalKnownHostsFile /dev/null\nIdentityAgent none\nIdentityFile none\n' "$PWD/known_hosts" >ssh_config

add_user() { chroot root useradd --create-home --password '*' --shell "$2" "$1"; }
add_user agent /bin/bash
add_user noisy /bin/bash
add_user cshell /bin/tcsh
echo 'printf "Welcome, with no newline"; echo "bash: /etc/x: Permission denied" >&2' >root/home/noisy/.bashrc
echo 'echo "Welcome to tcsh"' >root/home/cshell/.cshrc
echo 'Authorised use only. Connection refused to all others.' >root/etc/banner

# Passwords are on, so that a client which may prompt would do so.
cat >root/etc/ssh/sshd_config <<END
ListenAddress 127.0.0.1:$SSHD_PORT
HostKey /etc/ssh/host_key
AuthorizedKeysFile /etc/ssh/authorized_keys
PasswordAuthentication yes
UsePAM no
Banner /etc/banner
MaxStartups 100
END
daemon sshd chroot root /usr/sbin/sshd -D -e
await grep -q 'Server listening' sshd.log
serve
