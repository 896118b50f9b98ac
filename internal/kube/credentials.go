package kube

import (
	"crypto/tls"
	"errors"
	"fmt"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// Credentials let an administrator in. Certificates and the key are in PEM form.
type Credentials struct {
	// Host is the URL of the cluster's endpoint.
	Host              string
	CACertificate     string
	ClientCertificate string
	ClientKey         string
	Kubeconfig        string
}

// ParseCredentials reads kubeadm's admin.conf. The kubeconfig is built afresh
// from its address and certificates, so that a machine cannot plant a command
// or a file path on the workstation. Its cluster, user and context take the
// cluster's name, so that several can be merged.
func ParseCredentials(adminConf []byte, clusterName string) (Credentials, error) {
	config, err := clientcmd.Load(adminConf)
	if err != nil {
		// The parser's text may quote the key.
		return Credentials{}, errors.New("admin.conf is not a kubeconfig")
	}
	current := config.Contexts[config.CurrentContext]
	if current == nil {
		return Credentials{}, errors.New("admin.conf has no current context")
	}
	cluster, user := config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo]
	if cluster == nil || cluster.Server == "" || user == nil {
		return Credentials{}, fmt.Errorf("context %q of admin.conf lacks its server or its user", config.CurrentContext)
	}
	if _, err := cert.ParseCertsPEM(cluster.CertificateAuthorityData); err != nil {
		return Credentials{}, fmt.Errorf("admin.conf embeds no CA certificate: %w", err)
	}
	if _, err := tls.X509KeyPair(user.ClientCertificateData, user.ClientKeyData); err != nil {
		return Credentials{}, fmt.Errorf("admin.conf embeds no usable client certificate and key: %w", err)
	}

	return Credentials{
		Host:              cluster.Server,
		CACertificate:     string(cluster.CertificateAuthorityData),
		ClientCertificate: string(user.ClientCertificateData),
		ClientKey:         string(user.ClientKeyData),
	}.withKubeconfig(clusterName)
}

func (c Credentials) withKubeconfig(name string) (Credentials, error) {
	kubeconfig, err := clientcmd.Write(c.Config(name, name))
	if err != nil {
		return Credentials{}, fmt.Errorf("writing the kubeconfig: %w", err)
	}
	c.Kubeconfig = string(kubeconfig)
	return c, nil
}

// Config returns a kubeconfig whose user and context are both named login.
func (c Credentials) Config(cluster, login string) api.Config {
	return api.Config{
		Clusters:       map[string]*api.Cluster{cluster: {Server: c.Host, CertificateAuthorityData: []byte(c.CACertificate)}},
		AuthInfos:      map[string]*api.AuthInfo{login: {ClientCertificateData: []byte(c.ClientCertificate), ClientKeyData: []byte(c.ClientKey)}},
		Contexts:       map[string]*api.Context{login: {Cluster: cluster, AuthInfo: login}},
		CurrentContext: login,
	}
}
