package inventory

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// record is an entry, or why its file is of no use. One such file must not
// keep the other machines from booting.
type record struct {
	entry Held
	err   error
	file  mark
}

var errUnreadable = errors.New("cannot be read")

// mark tells one content of a file from the next, if the clock has moved between them.
type mark struct{ modified, size int64 }

func markOf(name string) (mark, error) {
	info, err := os.Stat(name)
	if err != nil {
		return mark{}, err
	}
	return mark{info.ModTime().UnixNano(), info.Size()}, nil
}

func (s directory) entryPath(mac spec.MAC) string {
	return s.path(entriesDir, strings.ReplaceAll(string(mac), ":", "-")+".json")
}

// macOfFile is the reverse of entryPath, for a name without its directory.
func macOfFile(name string) (mac spec.MAC, ok bool) {
	base, isJSON := strings.CutSuffix(name, ".json")
	mac = spec.MAC(strings.ReplaceAll(base, "-", ":"))
	return mac, isJSON && checkMAC(mac) == nil
}

func readRecord(name string, mac spec.MAC, file mark) *record {
	stored, err := readJSON[entryFile](name)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("%s %w (%w): correct its owner and mode, or restore or delete it", name, errUnreadable, failed.Err)
	}
	e := stored.Entry
	if err == nil {
		if err = e.Validate(); err == nil && e.MAC != mac {
			err = fmt.Errorf("it describes %s", e.MAC)
		}
		if err != nil {
			err = fmt.Errorf("%s is damaged (%w): restore or delete it", name, err)
		}
	}
	if err != nil {
		e = Entry{MAC: mac}
	}
	return &record{entry: hold(e), err: err, file: file}
}
