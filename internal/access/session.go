package access

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"

	"github.com/liveboot/terraform-provider-liveboot/internal/etcd"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

type session struct {
	nodeapi.Node
	conn *sshconn.Conn
	log  *slog.Logger
	// etcdLogin is the last that worked, since reading one takes three commands.
	etcdLogin atomic.Pointer[etcd.Credentials]
}

func (s *session) HostKey() string { return s.conn.HostKey() }
func (s *session) Lost() bool      { return s.conn.Lost() }
func (s *session) Close() error    { return s.conn.Close() }

func (s *session) Serves(ctx context.Context, server string) (bool, error) {
	err := shakeHands(ctx, s.conn.DialContext, server)
	if err != nil && s.Lost() {
		return false, err
	}
	return err == nil, nil
}

func (s *session) API(ctx context.Context, c spec.Cluster, address string) (API, kube.Credentials, error) {
	adminConf, err := s.ReadFile(ctx, nodeapi.AdminKubeconfig)
	if err != nil {
		return nil, kube.Credentials{}, err
	}
	credentials, err := kube.ParseCredentials(adminConf, c.Name)
	if err != nil {
		return nil, credentials, err
	}
	// A cluster that is being imported has no endpoint yet.
	if c.Endpoint.Port == 0 {
		if c.Endpoint, err = spec.ParseEndpoint(credentials.Host); err != nil {
			return nil, credentials, err
		}
	}
	client, err := kube.New(credentials, c.Endpoint.On(address), s.conn.DialContext, s.log)
	if err != nil {
		return nil, credentials, err
	}
	return client, credentials, nil
}

// Etcd logs in as the API server does.
func (s *session) Etcd(ctx context.Context) (Etcd, error) {
	login := s.etcdLogin.Swap(nil)
	if login == nil {
		ca, caErr := s.ReadFile(ctx, nodeapi.PKI+"etcd/ca.crt")
		certificate, certificateErr := s.ReadFile(ctx, nodeapi.PKI+"apiserver-etcd-client.crt")
		key, keyErr := s.ReadFile(ctx, nodeapi.PKI+"apiserver-etcd-client.key")
		if err := errors.Join(caErr, certificateErr, keyErr); err != nil {
			return nil, err
		}
		login = &etcd.Credentials{CA: ca, Certificate: certificate, Key: key}
	}
	// etcd's certificate always names the loopback address.
	client, err := etcd.Connect(ctx, "127.0.0.1", *login, s.conn.DialContext)
	if err != nil {
		return nil, err
	}
	s.etcdLogin.Store(login)
	return client, nil
}
