//go:build linux

package refresh

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// serveSSH is the sshd of every machine, told apart by the address that was dialled.
func (s *site) serveSSH(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go s.serveLogin(conn, s.at[addressOf(conn.LocalAddr())])
	}
}

func (s *site) serveLogin(conn net.Conn, m *machine) {
	defer conn.Close()
	config := &ssh.ServerConfig{PublicKeyCallback: func(login ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if login.User() != "core" || authorizedKey(key) != s.cluster.SSHAuthorizedKeys[0] {
			return nil, errors.New("the key is not authorized")
		}
		return new(ssh.Permissions), nil
	}}
	config.AddHostKey(m.hostKey)
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for asked := range channels {
		switch kind := asked.ChannelType(); {
		case kind == "session":
			go s.serveSession(asked, m)
		case kind == "direct-tcpip" && m.Role == spec.Controller:
			go s.forward(asked, m)
		default:
			_ = asked.Reject(ssh.Prohibited, "not simulated")
		}
	}
}

func (s *site) serveSession(asked ssh.NewChannel, m *machine) {
	channel, requests, err := asked.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	request := <-requests
	go ssh.DiscardRequests(requests)
	var exec struct{ Command string }
	if request == nil || request.Type != "exec" || ssh.Unmarshal(request.Payload, &exec) != nil {
		return
	}
	_ = request.Reply(true, nil)
	var exit struct{ Status uint32 }
	output, err := s.answer(m, exec.Command)
	if err != nil {
		exit.Status = 1
		fmt.Fprintln(channel.Stderr(), err)
	}
	_, _ = channel.Write(output)
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(exit))
}

func (s *site) answer(m *machine, command string) ([]byte, error) {
	switch {
	case strings.HasSuffix(command, "'"+persist.ScriptPath+"' 'status'"):
		s.statuses.Add(1)
		return m.status(s.cluster, s.keys.certificate)
	case strings.Contains(command, "'identify.sh'"):
		return m.identity()
	case strings.HasSuffix(command, "'"+nodeapi.AdminKubeconfig+"'") && m.Role == spec.Controller:
		return s.keys.adminConf(s.cluster)
	}
	return nil, errors.New("a simulated node does not know this command")
}

// forward leads to the controller's own API server, whatever was asked for.
func (s *site) forward(asked ssh.NewChannel, m *machine) {
	server, err := s.network.dial(netip.AddrPortFrom(m.ip, apiPort))
	if err != nil {
		_ = asked.Reject(ssh.ConnectionFailed, err.Error())
		return
	}
	defer server.Close()
	channel, requests, err := asked.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	go ssh.DiscardRequests(requests)
	go func() { _, _ = io.Copy(channel, server) }()
	_, _ = io.Copy(server, channel)
}
