package spec

import (
	"errors"
	"slices"
	"strings"
)

// DockerHub is how images name that registry.
const DockerHub = "docker.io"

// RegistryLogin is a secret, and so is part of no cluster or node.
type RegistryLogin struct{ Username, Password string }

// Digest tells a login from another, on the nodes of one cluster. It is never stored off them.
func (l RegistryLogin) Digest(clusterID string) string {
	return digest([]string{clusterID, l.Username, l.Password})
}

// ParseLoginHost takes the host of a registry or a mirror, with its port if it is written with one.
func ParseLoginHost(s string) (string, error) {
	text := strings.TrimRight(strings.ToLower(word(s)), "/")
	text = strings.TrimSuffix(strings.TrimSuffix(text, "/v1"), "/v2")
	host, err := parseAuthority(strings.TrimPrefix(text, "http://"), "https")
	if slices.Contains([]string{"index.docker.io", "registry-1.docker.io"}, host) {
		return DockerHub, nil
	}
	return host, err
}

// ParseLoginHosts returns the hosts sorted, each once.
func ParseLoginHosts(list []string) ([]string, error) {
	hosts, err := parseEach(list, ParseLoginHost)
	return sortedSet(hosts), errors.Join(err, CheckCount("registries", len(list), MaxRegistries))
}

// ParseRegistryUser takes a name that HTTP's basic authentication can carry.
func ParseRegistryUser(s string) (string, error) {
	if word(s) == "" || strings.ContainsAny(word(s), ":\r\n") {
		return "", errors.New("the user's name is empty, or holds a colon or a line break; give the name alone")
	}
	return word(s), nil
}

// ParseRegistryPassword drops what file() brings with a password. One may be a JSON key of many lines.
func ParseRegistryPassword(s string) (string, error) {
	password := strings.TrimRight(unixText(s), "\n")
	if password == "" {
		return "", errors.New("the password is empty; give it, or leave the login out")
	}
	return password, checkSize("the password", len(password), MaxRegistryPasswordBytes)
}
