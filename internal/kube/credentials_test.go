package kube

import (
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/liveboot/terraform-provider-liveboot/internal/kube/kubetest"
)

func TestParseCredentials(t *testing.T) {
	adminConf := kubetest.Issue(t, t.TempDir())
	edited := func(edit func(*api.Config, *api.AuthInfo)) []byte {
		config, err := clientcmd.Load(adminConf)
		check(t, err)
		edit(config, config.AuthInfos["kubernetes-admin"])
		out, err := clientcmd.Write(*config)
		check(t, err)
		return out
	}

	t.Run("names everything for the cluster", func(t *testing.T) {
		creds, err := ParseCredentials(adminConf, "lab")
		check(t, err)
		config, err := clientcmd.Load([]byte(creds.Kubeconfig))
		check(t, err)
		check(t, clientcmd.Validate(*config))
		if config.CurrentContext != "lab" || creds.Host != "https://k8s.invalid:6443" || config.Clusters["lab"].Server != creds.Host ||
			string(config.AuthInfos["lab"].ClientKeyData) != creds.ClientKey {
			t.Errorf("got host %s and context %s", creds.Host, config.CurrentContext)
		}
	})
	t.Run("passes on no command or path", func(t *testing.T) {
		creds, err := ParseCredentials(edited(func(_ *api.Config, user *api.AuthInfo) {
			user.Exec, user.TokenFile = &api.ExecConfig{Command: "plant-ed"}, "plant-ed"
		}), "lab")
		check(t, err)
		if strings.Contains(creds.Kubeconfig, "plant-ed") {
			t.Error("the kubeconfig has them")
		}
	})
	t.Run("refuses what is incomplete", func(t *testing.T) {
		for want, conf := range map[string][]byte{
			"not a kubeconfig":   []byte("{{"),
			"no current context": nil,
			"lacks its server":   edited(func(c *api.Config, _ *api.AuthInfo) { c.Clusters = nil }),
			"no CA certificate":  edited(func(c *api.Config, _ *api.AuthInfo) { c.Clusters["kubernetes"].CertificateAuthorityData = nil }),
			"client certificate": edited(func(_ *api.Config, user *api.AuthInfo) { user.ClientKeyData = nil }),
		} {
			_, err := ParseCredentials(conf, "lab")
			wantError(t, err, want)
		}
	})
}

func testStranger(t *testing.T, p *controlPlane) {
	creds, err := ParseCredentials(kubetest.Issue(t, t.TempDir()), "other")
	check(t, err)
	client, err := New(creds, p.address, nil, nil)
	check(t, err)
	wantError(t, client.Ready(t.Context()), p.address, "unknown authority")
}
