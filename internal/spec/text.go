package spec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

const byteOrderMark = "\ufeff"

// word drops what file() or a copy and paste leaves around a one-line value.
func word(s string) string {
	return strings.TrimSpace(strings.TrimPrefix(s, byteOrderMark))
}

// unixText undoes what editors on other systems do to a text file. Files
// that were joined together have a mark at the start of each.
func unixText(s string) string {
	s = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s)
	return strings.ReplaceAll(strings.TrimPrefix(s, byteOrderMark), "\n"+byteOrderMark, "\n")
}

func oneOf(what, s string, choices ...string) (string, error) {
	choice := strings.ToLower(word(s))
	if slices.Contains(choices, choice) {
		return choice, nil
	}
	return choice, fmt.Errorf("%q is not %s; use one of %s", s, what, strings.Join(choices, ", "))
}

func checkSize(what string, size, limit int) error {
	if size > limit {
		return fmt.Errorf("%s is %d bytes long, and the limit is %d", what, size, limit)
	}
	return nil
}

// CheckCount refuses more than limit things. what is a plural noun.
func CheckCount(what string, count, limit int) error {
	if count > limit {
		return fmt.Errorf("there are %d %s, and the limit is %d", count, what, limit)
	}
	return nil
}

func holdsPrivateKey(s string) bool {
	return strings.Contains(s, "PRIVATE KEY") || strings.Contains(s, "PuTTY-User-Key-File")
}

// sortedJSON returns a document compacted and with its keys sorted.
func sortedJSON(document []byte) (string, error) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return "", err
	}
	sorted, err := json.Marshal(value)
	return string(sorted), err
}
