//go:build !linux

package inventory

// checkRoom leaves it to a write to find a full disk.
func checkRoom(string) error { return nil }
