//go:build linux

package tasks

import (
	"errors"
	"os"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

// reissueEtcdCertificates gives etcd certificates for the names that are now declared. kubeadm keeps
// any that it finds, and etcd reads them for each connection. So kubeadm is shown a directory
// that has only the CA, and etcd is never without them.
func reissueEtcdCertificates() error {
	const (
		present = pki + "/etcd"
		fresh   = etc + "/.liveboot-etcd-certificates"
		script  = `cp -p "$2/ca.crt" "$2/ca.key" "$1"; mount --bind "$1" "$2"
			for name in server peer; do kubeadm init phase certs "etcd-$name" --config "$3"; done`
	)
	err := inOrder(
		func() error { return remove(fresh) },
		func() error { return os.Mkdir(fresh, 0o700) },
		func() error { return run("unshare", "--mount", "sh", "-ec", script, "sh", fresh, present, configPath) },
		func() error { return sys.SyncFS(etc) },
	)
	if err != nil {
		return errors.Join(err, remove(fresh))
	}
	for _, name := range []string{"/server.key", "/server.crt", "/peer.key", "/peer.crt"} {
		if err := os.Rename(fresh+name, present+name); err != nil {
			return err
		}
	}
	return remove(fresh)
}
