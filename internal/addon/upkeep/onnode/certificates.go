//go:build linux

package onnode

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"os"
	"strings"
	"time"
)

const renewalWindow = 60 * 24 * time.Hour

// These are relative to /etc/kubernetes. Each certificate has a .crt and a .key.
var (
	certificates = []string{
		"pki/apiserver", "pki/apiserver-etcd-client", "pki/apiserver-kubelet-client", "pki/front-proxy-client",
		"pki/etcd/server", "pki/etcd/peer", "pki/etcd/healthcheck-client",
	}
	kubeconfigs = []string{"admin.conf", "controller-manager.conf", "scheduler.conf"}
)

func isDue() bool {
	until := time.Now().Add(renewalWindow)
	for _, name := range certificates {
		if !lasts(read(etc+name+".crt"), until) {
			return true
		}
	}
	for _, name := range kubeconfigs {
		if !lasts(embedded(read(etc+name), "certificate"), until) {
			return true
		}
	}
	return false
}

// read gives nothing for a file that cannot be read, which is then due.
func read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// lasts tests the first certificate in PEM text. It is false if that is missing or damaged.
func lasts(text string, until time.Time) bool {
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			c, err := x509.ParseCertificate(block.Bytes)
			return err == nil && c.NotAfter.After(until)
		}
	}
	return false
}

// embedded returns the client's "certificate" or "key" in a kubeconfig that kubeadm wrote, or nothing.
func embedded(kubeconfig, field string) string {
	for line := range strings.Lines(kubeconfig) {
		if data, found := strings.CutPrefix(strings.TrimSpace(line), "client-"+field+"-data: "); found {
			if text, err := base64.StdEncoding.DecodeString(data); err == nil {
				return string(text)
			}
		}
	}
	return ""
}
