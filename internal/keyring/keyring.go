// Package keyring reads and writes the file of keys with which API servers encrypt Secrets.
// It does no I/O. A key is never dropped, since a snapshot of etcd may need any of them.
package keyring

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

const (
	// Path is among the CAs, whose directory API servers mount and backups hold.
	Path = "/etc/kubernetes/pki/apiserver-encryption.yaml"
	// Flag gives an API server its file.
	Flag = "encryption-provider-config"

	format = 1
	// The progress is in a comment, so that it goes wherever the keys go.
	headerPrefix = "# liveboot: "
	nameLayout   = "key%d-version%d-%s"
	storedPrefix = "k8s:enc:secretbox:v1:"
)

// Ring is what one API server is given. The zero value encrypts nothing.
type Ring struct {
	// Writer names the key that Secrets are written with. It is empty while they are written in the clear.
	Writer string
	// Keys can all be read with, and so can a Secret that is in the clear.
	Keys []Key
	Progress
}

// Key is for NaCl's secretbox, which unlike AES-GCM needs no rotation by the number of writes.
type Key struct {
	Name   string `json:"name"`
	Secret string `json:"secret"`
}

// Progress says how far the whole cluster was seen to have come. It holds no secret.
type Progress struct {
	// Done is the version with whose key every Secret is stored, if there is one.
	Done *int `json:"done,omitempty"`
	// Clean is true if etcd's files hold no Secret in the clear.
	Clean bool `json:"clean,omitempty"`
	// WaitsFor is the address of a controller that is not liveboot's to restart, and reads no keys.
	WaitsFor string `json:"waits_for,omitempty"`
}

// IsDone reports whether nothing is left to do for a version.
func (p Progress) IsDone(version int) bool { return p.Done != nil && *p.Done == version && p.Clean }

// New returns the ring of a cluster that has no Secret yet.
func New(version int) Ring {
	r, key := Ring{}.KeyFor(version)
	r.Writer, r.Progress = key, Progress{Done: &version, Clean: true}
	return r
}

func (k Key) parseName() (serial, version int) {
	// A name of another kind counts as the oldest, and as no version's.
	if _, err := fmt.Sscanf(k.Name, nameLayout, &serial, &version, new(string)); err != nil {
		return 0, -1
	}
	return serial, version
}

func byAge(a, b Key) int {
	first, _ := a.parseName()
	second, _ := b.parseName()
	return cmp.Or(cmp.Compare(first, second), strings.Compare(a.Name, b.Name))
}

// KeyFor names the newest key if it is that of this version, and otherwise adds one.
// So a version that is set back gets a new key too.
func (r Ring) KeyFor(version int) (_ Ring, name string) {
	var serial, itsVersion int
	if len(r.Keys) > 0 {
		newest := slices.MaxFunc(r.Keys, byAge)
		if serial, itsVersion = newest.parseName(); itsVersion == version {
			return r, newest.Name
		}
	}
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // documented never to fail
	// The random part keeps apart two keys that were made on either side of a restore.
	name = fmt.Sprintf(nameLayout, serial+1, version, strings.ToLower(rand.Text()[:8]))
	return r.With(Ring{Keys: []Key{{name, base64.StdEncoding.EncodeToString(secret)}}}), name
}

// With returns the ring with another's keys added, to read with.
func (r Ring) With(other Ring) Ring {
	r.Keys = slices.Concat(r.Keys, other.Keys)
	slices.SortStableFunc(r.Keys, byAge)
	r.Keys = slices.Compact(r.Keys)
	return r
}

// Prefix is how a Secret that is written with a key begins in etcd.
func Prefix(key string) string { return storedPrefix + key + ":" }

// Reads reports whether the ring opens what begins so in etcd. An empty prefix is a Secret in the clear.
func (r Ring) Reads(prefix string) bool {
	return prefix == "" || slices.ContainsFunc(r.Keys, func(k Key) bool { return Prefix(k.Name) == prefix })
}

type header struct {
	Format int `json:"format"`
	Progress
	// Written differs each time, so that an API server always reloads the file and shows that it has.
	Written string `json:"written"`
}

type configuration struct {
	APIVersion string     `json:"apiVersion"`
	Kind       string     `json:"kind"`
	Resources  []resource `json:"resources"`
}

type resource struct {
	Resources []string   `json:"resources"`
	Providers []provider `json:"providers"`
}

type provider struct {
	Secretbox *secretbox `json:"secretbox,omitempty"`
	Identity  *struct{}  `json:"identity,omitempty"`
}

type secretbox struct {
	Keys []Key `json:"keys"`
}

// Encode returns an EncryptionConfiguration, in which the first key of the first provider writes.
func (r Ring) Encode() string { return r.encode(rand.Text()) }

func (r Ring) encode(written string) string {
	providers := []provider{{Identity: &struct{}{}}}
	if i := slices.IndexFunc(r.Keys, func(k Key) bool { return k.Name == r.Writer }); i >= 0 {
		providers = slices.Insert(providers, 0, provider{Secretbox: &secretbox{slices.Concat(r.Keys[i:i+1], r.Keys[:i], r.Keys[i+1:])}})
	} else if len(r.Keys) > 0 {
		providers = append(providers, provider{Secretbox: &secretbox{r.Keys}})
	}
	// These plain structs cannot fail to encode.
	head, _ := json.Marshal(header{Format: format, Progress: r.Progress, Written: written})
	body, _ := yaml.Marshal(configuration{"apiserver.config.k8s.io/v1", "EncryptionConfiguration", []resource{{[]string{"secrets"}, providers}}})
	return headerPrefix + string(head) + "\n" + string(body)
}

// The parsers' errors are not passed on, as they may quote a key.
var errNotOurs = errors.New(Path + " is damaged, or has been edited. Put it back from another controller or a backup, or move it away if another controller has it")

// Parse refuses a file that holds anything which Encode would not write again.
func Parse(text []byte) (r Ring, err error) {
	var head header
	line, _, _ := bytes.Cut(text, []byte("\n"))
	if json.Unmarshal(bytes.TrimPrefix(line, []byte(headerPrefix)), &head) != nil || head.Format < 1 {
		return r, errNotOurs
	}
	if head.Format > format {
		return r, fmt.Errorf("%s has format %d, and this provider reads up to %d; upgrade the provider", Path, head.Format, format)
	}
	var c configuration
	if yaml.UnmarshalStrict(text, &c) != nil || len(c.Resources) != 1 || !slices.Equal(c.Resources[0].Resources, []string{"secrets"}) || len(c.Resources[0].Providers) == 0 {
		return r, errNotOurs
	}
	r.Progress = head.Progress
	for i, p := range c.Resources[0].Providers {
		if p.Secretbox == nil {
			continue
		}
		if len(p.Secretbox.Keys) == 0 || slices.ContainsFunc(p.Secretbox.Keys, Key.isDamaged) {
			return Ring{}, errNotOurs
		}
		if r = r.With(Ring{Keys: p.Secretbox.Keys}); i == 0 {
			r.Writer = p.Secretbox.Keys[0].Name
		}
	}
	return r, nil
}

func (k Key) isDamaged() bool {
	secret, err := base64.StdEncoding.DecodeString(k.Secret)
	return err != nil || len(secret) != 32 || k.Name == ""
}
