// Package sample has a test for each way to end.
package sample

import (
	"os"
	"testing"
)

func TestPass(t *testing.T) { t.Log("chatter") }

func TestSkip(t *testing.T) {
	t.Log("chatter")
	t.Skip("needs a rack")
}

func TestFail(t *testing.T) { t.Error("the cause") }

func TestCrash(t *testing.T) {
	t.Log("last words")
	os.Exit(3)
}
