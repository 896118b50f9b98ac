package spec

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Host says how to log in to a machine that already runs, and to prepare it.
type Host struct {
	User string `json:"user"`
	Port int    `json:"port"`
	// Key is the host key to expect when it is joined, or empty for any.
	Key string `json:"key,omitempty"`
	// Interface has the address that the node uses, unless it is empty.
	Interface string `json:"interface,omitempty"`
	// BeforeJoin are bash scripts.
	BeforeJoin []string `json:"before_join,omitempty"`
}

// IsHosted is true for a node that runs an OS of its own.
func (m Machine) IsHosted() bool { return m.Host != nil }

// StandInMAC identifies a machine that does not netboot, wherever a MAC
// identifies one that does. It is a locally administered address.
func StandInMAC(name, address string) MAC {
	sum := sha256.Sum256([]byte(name + " " + address))
	sum[0] = sum[0]&^1 | 2
	return MAC(net.HardwareAddr(sum[:6]).String())
}

var (
	userName      = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._@-]{0,63}$`)
	interfaceName = regexp.MustCompile(`^[^\s/:]{1,15}$`)
	secretName    = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._-]{0,63}$`)
)

func matching(pattern *regexp.Regexp, s, what string) (string, error) {
	if !pattern.MatchString(word(s)) {
		return word(s), fmt.Errorf("%q is not %s", s, what)
	}
	return word(s), nil
}

// ParseUser takes the name of an account.
func ParseUser(s string) (string, error) { return matching(userName, s, "a user's name, like root") }

// ParseInterface takes the name of a network interface.
func ParseInterface(s string) (string, error) {
	return matching(interfaceName, s, "the name of a network interface, like tailscale0")
}

// ParseSecretName takes a name that can be a file's.
func ParseSecretName(s string) (string, error) {
	return matching(secretName, s, "a name for a secret; use letters, digits, dots, hyphens and underscores")
}

// ParseHostKey takes one line of a .pub file, of known_hosts or from ssh-keyscan.
func ParseHostKey(s string) (string, error) {
	key, _, _, rest, err := ssh.ParseAuthorizedKey([]byte(word(unixText(s))))
	if err != nil || strings.TrimSpace(string(rest)) != "" {
		return "", errors.New("this is not one public host key; give the content of /etc/ssh/ssh_host_ed25519_key.pub")
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))), nil
}

// ParseScript takes a bash script, and returns it with Unix line ends.
func ParseScript(s string) (string, error) {
	if strings.TrimSpace(s) == "" || strings.ContainsRune(s, 0) {
		return "", errors.New("the command is empty, or holds a NUL byte; give one that bash can run")
	}
	return unixText(s), checkSize("the command", len(s), MaxScriptBytes)
}
