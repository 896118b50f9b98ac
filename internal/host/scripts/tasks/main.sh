# A renewal of the certificates holds this too.
exec 9>/run/liveboot/kubeadm.lock
flock 9
"task_${1//-/_}"
