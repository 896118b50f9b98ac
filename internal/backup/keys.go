package backup

import (
	"errors"
	"fmt"
	"strings"

	"filippo.io/age"
)

// Recipients are the public keys that a backup is encrypted to.
type Recipients []age.Recipient

// Identities are the secret keys that may open one.
type Identities []age.Identity

// ParseRecipients takes keys, or the contents of files of them. Its error does
// not repeat the text, which may be a secret key.
func ParseRecipients(texts ...string) (Recipients, error) {
	text := keyLines(strings.Join(texts, "\n"))
	if strings.Contains(text, "AGE-SECRET-KEY-") {
		return nil, errors.New("this is a secret key; give the public one, which age-keygen -y prints")
	}
	recipients, err := age.ParseRecipients(strings.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("these are not public keys of age, which begin with age1: %w", err)
	}
	return recipients, nil
}

// ParseIdentities takes the content of a file that age-keygen wrote.
func ParseIdentities(text string) (Identities, error) {
	identities, err := age.ParseIdentities(strings.NewReader(keyLines(text)))
	if err != nil {
		return nil, errors.New("this is not a secret key of age; give the content of the file that age-keygen wrote, with its line that begins with AGE-SECRET-KEY-1")
	}
	return identities, nil
}

// keyLines undoes what editors and heredocs do to a file.
func keyLines(text string) string {
	var lines []string
	for line := range strings.Lines(strings.ReplaceAll(text, "\ufeff", "")) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return strings.Join(lines, "\n")
}
