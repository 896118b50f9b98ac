package backup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"filippo.io/age"
)

const (
	ageIntro = "age-encryption.org/"
	// labelType names a stanza in age's header, which every reader of age passes over.
	labelType = "liveboot-backup"
)

// label marks a file as a backup, for a writer who has no key to open it with. It holds no key.
type label struct{ found bool }

func (*label) Wrap([]byte) ([]*age.Stanza, error) { return []*age.Stanza{{Type: labelType}}, nil }

func (l *label) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	l.found = slices.ContainsFunc(stanzas, func(s *age.Stanza) bool { return s.Type == labelType })
	return nil, age.ErrIncorrectIdentity
}

// checkReplaceable refuses a file that is no backup. One that age encrypted to
// another key is in doubt, unless it has the label: release 0.1.0 wrote none.
func checkReplaceable(path string, identities Identities) (inDoubt bool, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer file.Close()
	refusal := fmt.Errorf("%s exists and is not a backup; name another file", path)
	intro := make([]byte, len(ageIntro))
	switch n, err := file.ReadAt(intro, 0); {
	case n == 0 && errors.Is(err, io.EOF):
		return false, nil
	case string(intro) != ageIntro:
		return false, refusal
	}

	var l label
	decrypted, err := age.Decrypt(file, append(Identities{&l}, identities...)...)
	if l.found || err != nil {
		return !l.found, nil
	}
	if c, _, _ := read(decrypted); c.Format == 0 {
		return false, refusal
	}
	return false, nil
}

// setAside gives a file a name that no other has.
func setAside(path string) (string, error) {
	place, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".kept-*")
	if err != nil {
		return "", err
	}
	if err = place.Close(); err == nil {
		err = os.Rename(path, place.Name())
	}
	if err != nil {
		return "", errors.Join(err, os.Remove(place.Name()))
	}
	return place.Name(), nil
}
