package host

import "testing"

func TestNoPartOfASecretIsShown(t *testing.T) {
	got := blank("tried abc, abcdef and line two", map[string]string{"a": "abc\n", "b": "abcdef", "c": "line one\r\nline two", "d": ""})
	if want := "tried [secret], [secret] and [secret]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
