package sshconn

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// sshd passes over a whole line of authorized_keys for one option that it cannot read.
var (
	flagOption = regexp.MustCompile(`^(restrict|cert-authority|(no-)?(port-forwarding|agent-forwarding|x11-forwarding|touch-required|verify-required|pty|user-rc))$`)

	valueOptions = map[string]struct {
		value   *regexp.Regexp
		example string
		// once is set if a line may not have it twice.
		once bool
	}{
		"command":      {quoted(anyText), "uptime", true},
		"from":         {quoted(anyText), "192.0.2.0/24", true},
		"principals":   {quoted(anyText), "alice", true},
		"environment":  {quoted(`\w+=` + anyText), "NAME=value", false},
		"expiry-time":  {quoted(`\d{8}(\d{4}(\d\d)?)?(?i:z|utc)?`), "20301231", false},
		"permitopen":   {quoted(`[^"]+[:/][\w*-]+`), "host:22", false},
		"permitlisten": {quoted(`([^"]+:)?[\w*-]+`), "localhost:8080", false},
		"tunnel":       {quoted(`\d+|(?i:any)`), "0", false},
	}
)

const anyText = `([^"]|\\")*`

func quoted(value string) *regexp.Regexp { return regexp.MustCompile(`^"(` + value + `)"$`) }

// An authorization is a line of authorized_keys.
type authorization struct {
	key     ssh.PublicKey
	options []string
}

func authorizations(texts []string) (all []authorization) {
	for line := range strings.Lines(strings.Join(texts, "\n")) {
		if key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(line)); err == nil {
			all = append(all, authorization{key, options})
		}
	}
	return all
}

// CheckAuthorizedKeys refuses each line with which sshd would let nobody in.
func CheckAuthorizedKeys(texts []string) (problems []error) {
	for _, a := range authorizations(texts) {
		if err := a.check(); err != nil {
			problems = append(problems, fmt.Errorf("sshd would ignore the key %s: %w", Describe(format(a.key)), err))
		}
	}
	return problems
}

// names returns those of the options, which sshd reads in any case.
func (a authorization) names() (names []string) {
	for _, option := range a.options {
		name, _, _ := strings.Cut(option, "=")
		names = append(names, strings.ToLower(name))
	}
	return names
}

func (a authorization) has(name string) bool { return slices.Contains(a.names(), name) }

func (a authorization) check() error {
	names := a.names()
	for i, name := range names {
		_, value, _ := strings.Cut(a.options[i], "=")
		switch rule, takesValue := valueOptions[name]; {
		case !takesValue && !flagOption.MatchString(strings.ToLower(a.options[i])):
			return errors.New("the text before it is not an option that sshd knows; put a name or a comment after the key, and see man sshd for the options")
		case takesValue && !rule.value.MatchString(value):
			return fmt.Errorf("its option %s is malformed; write it like %[1]s=%q", name, rule.example)
		case rule.once && slices.Contains(names[:i], name):
			return fmt.Errorf("it has the option %s twice; keep one", name)
		}
	}
	if _, certified := a.key.(*ssh.Certificate); certified {
		return errors.New("it is a certificate; give the plain key, or cert-authority and the key of its issuer")
	}
	if a.has("principals") && !a.has("cert-authority") {
		return errors.New("it has the option principals, which is only for a cert-authority; add that, or remove it")
	}
	return nil
}

// hindrance says why the line does not let the provider run its commands and reach the Kubernetes API.
func (a authorization) hindrance() error {
	forwards := true
	for _, name := range a.names() {
		forwards = name == "port-forwarding" || forwards && name != "restrict" && name != "no-port-forwarding"
	}
	switch {
	case a.has("command"):
		return errors.New("its option command would run in place of the provider's; remove it")
	case !forwards:
		return errors.New("its options forbid port forwarding, by which the provider reaches Kubernetes; end them with port-forwarding")
	}
	return a.check()
}
