package spec

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

const (
	// PuppetExtension names the system extension that brings Puppet to Flatcar.
	PuppetExtension = "puppet"

	DefaultPuppetManifest = "manifests"
	DefaultPuppetInterval = "4h"
	MaxHieraValuesBytes   = 256 << 10
)

// Puppet says what masterless Puppet applies on the nodes. The zero value means no Puppet.
type Puppet struct {
	Repository string `json:"repository,omitempty"`
	Tag        string `json:"tag,omitempty"`
	Manifest   string `json:"manifest,omitempty"`
	Enforce    bool   `json:"enforce,omitempty"`
	Interval   string `json:"interval,omitempty"`
	// Values is empty, or as ParseHieraValues returns it.
	Values string `json:"values,omitempty"`
}

// Validate reports all that is wrong, by attribute. Defaults must have been filled in.
func (p Puppet) Validate() error {
	if p == (Puppet{}) {
		return nil
	}
	var problems []error
	add := func(attribute string, err error) {
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", attribute, err))
		}
	}
	add("repository", normal(p.Repository, ParseGitRepository))
	add("tag", normal(p.Tag, ParseGitTag))
	add("manifest", normal(p.Manifest, ParsePuppetManifest))
	add("interval", normal(p.Interval, ParseInterval))
	if p.Values != "" {
		add("values", failure(ParseHieraValues(p.Values)))
	}
	return errors.Join(problems...)
}

var (
	gitLogin  = regexp.MustCompile(`^\w[\w.+-]*$`)
	gitHost   = regexp.MustCompile(`^(\w[\w.-]*|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?$`)
	gitPath   = regexp.MustCompile(`^[\w/~.][\w/~.%+=,-]*$`)
	scpLike   = regexp.MustCompile(`^(?:(.*)@)?(\[.*\]|[^:/]*):(.*)$`)
	gitTag    = regexp.MustCompile(`^[\pL\pN_][\pL\pN_./+@=,-]*$`)
	gitBadRef = regexp.MustCompile(`\.\.|//|/\.|\.lock(/|$)|[./]$`)
	plainPath = regexp.MustCompile(`^[\pL\pN_./+@=-]+$`)
)

// ParseGitRepository takes an https, http, ssh or git URL, or [user@]host:path.
// Its errors never quote the value, which may hold a secret.
func ParseGitRepository(s string) (string, error) {
	errForm := errors.New("this is not the address of a git repository; write it like https://git.example.com/site.git or git@git.example.com:site.git")
	errSecret := errors.New("the address holds a password, a token or a query, and would be stored in state; use an ssh address, and send a deploy key with secret_files_wo")
	s = word(s)
	if err := checkSize("the address", len(s), MaxPathBytes); err != nil {
		return "", err
	}
	var login, host, directory string
	if scheme, rest, isURL := strings.Cut(s, "://"); isURL {
		scheme = strings.ToLower(scheme)
		u, err := url.Parse(s)
		if err != nil || !slices.Contains([]string{"https", "http", "ssh", "git"}, scheme) {
			return "", errForm
		}
		// Over HTTP, forges take a token in place of the user's name.
		if u.User != nil && scheme != "ssh" {
			return "", errSecret
		}
		s, login, host = scheme+"://"+rest, u.User.String(), u.Host
		_, directory, _ = strings.Cut(rest, "/")
	} else if parts := scpLike.FindStringSubmatch(s); parts != nil {
		login, host, directory = parts[1], parts[2], parts[3]
	}
	switch {
	case strings.Contains(login, ":") || strings.ContainsAny(s, "?#"):
		return "", errSecret
	case login != "" && !gitLogin.MatchString(login), !gitHost.MatchString(host), !gitPath.MatchString(directory):
		return "", errForm
	}
	return s, nil
}

// ParseGitTag takes the name of a tag, with or without "refs/tags/".
func ParseGitTag(s string) (string, error) {
	tag := strings.TrimPrefix(word(s), "refs/tags/")
	if len(tag) > 200 || !gitTag.MatchString(tag) || gitBadRef.MatchString(tag) || tag == "HEAD" || strings.HasPrefix(tag, "refs/") {
		return "", fmt.Errorf("%q is not the name of a git tag; write it as git tag lists it, like v1.4.0", s)
	}
	return tag, nil
}

// ParsePuppetManifest takes the path of a file or a directory, from the top of the repository.
func ParsePuppetManifest(s string) (string, error) {
	p := word(s)
	if len(p) > MaxPathBytes || !plainPath.MatchString(p) || path.IsAbs(p) || slices.Contains(strings.Split(p, "/"), "..") {
		return "", fmt.Errorf("%q is not a path in the repository; write it from the top and without spaces, like manifests/site.pp", s)
	}
	return path.Clean(p), nil
}

// ParseHieraValues takes a mapping in YAML or JSON, and returns it as compact
// JSON with sorted keys.
func ParseHieraValues(s string) (string, error) {
	if err := checkSize("the mapping", len(s), MaxHieraValuesBytes); err != nil {
		return "", err
	}
	documents, err := readDocuments(s, hieraScalar)
	switch {
	case err != nil && len(documents) > 0:
		return string(documents[0]), fmt.Errorf("the values are not valid YAML or JSON: %w", err)
	case err != nil:
		return "", fmt.Errorf("the values are not valid YAML or JSON: %w", err)
	case len(documents) == 0:
		return "{}", nil
	case len(documents) > 1 || documents[0][0] != '{':
		return "", errors.New(`the values are not one mapping; write them like yamlencode({ "ntp::servers" = ["192.0.2.1"] })`)
	case holdsPrivateKey(string(documents[0])):
		return "", errors.New("the values hold a private key, and would be stored in state; send it with secret_files_wo")
	}
	values := string(documents[0])
	return values, checkSize("the mapping, as JSON,", len(values), MaxHieraValuesBytes)
}

// IsManaged is true if configuration management runs on the cluster's nodes.
func (c Cluster) IsManaged() bool { return c.Puppet != Puppet{} }
