# Gives an image the account `user` with passwordless sudo, where it lacks them.
set -eu

grep -q '^user:' /etc/group || echo 'user:x:1000:' >> /etc/group
if ! grep -q '^user:' /etc/passwd; then
  shell=$(command -v bash || echo /bin/sh)
  # Another account may have this uid, as `node` does in node's images. The earlier line gives the uid its name.
  sed -i "1a user:x:1000:1000::/home/user:$shell" /etc/passwd
  [ ! -f /etc/shadow ] || echo 'user:*:19000:0:99999:7:::' >> /etc/shadow
  mkdir -p /home/user
  chown 1000:1000 /home/user
fi

has() { command -v "$1" > /dev/null; }
install_sudo() {
  if has apt-get; then
    apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends sudo
  elif has dnf; then dnf install -y sudo
  elif has microdnf; then microdnf install -y sudo
  elif has yum; then yum install -y sudo
  elif has zypper; then zypper --non-interactive install sudo
  elif has pacman; then pacman -Sy --noconfirm sudo
  elif has apk; then apk add --no-cache sudo
  fi
}

# An image whose package sources are gone can still run agents. lazy says so when sudo stays missing.
has sudo || install_sudo || true
if has sudo; then echo 'user ALL=(ALL) NOPASSWD:ALL' >> /etc/sudoers; fi
