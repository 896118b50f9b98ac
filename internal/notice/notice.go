// Package notice holds what an operator is told beside a result.
package notice

import "fmt"

// Warning is something that did not stop the work.
type Warning struct {
	// Title says what is wrong, in a few words and without the node's name.
	Title  string
	Detail string
}

// Warn makes a warning with a formatted detail.
func Warn(title, format string, args ...any) Warning {
	return Warning{Title: title, Detail: fmt.Sprintf(format, args...)}
}

func (w Warning) String() string { return w.Title + ": " + w.Detail }
