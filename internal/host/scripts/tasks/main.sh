# A renewal of the certificates holds this too.
mkdir -p /run/liveboot
exec 9>/run/liveboot/kubeadm.lock
flock 9
"task_${1//-/_}"
