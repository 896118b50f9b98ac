//go:build linux

package supervisor

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"net"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

// startAgent serves a new key from an SSH agent, and returns the pair.
func startAgent(ctx context.Context) (public, private string, err error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", "", err
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return "", "", err
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return "", "", err
	}
	keyring := agent.NewKeyring()
	if err := keyring.Add(agent.AddedKey{PrivateKey: key}); err != nil {
		return "", "", err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", lab.AgentSocket)
	if err != nil {
		return "", "", err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_ = agent.ServeAgent(keyring, conn) // ends with an error when the client hangs up
			}()
		}
	}()
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))), string(pem.EncodeToMemory(block)), nil
}
