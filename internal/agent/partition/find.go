//go:build linux

// Package partition makes and erases the node's persistent partition.
package partition

import (
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/disk"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/install"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

// find returns this node's partition, or nil, after mending what a power cut during an install leaves.
func find(n self.Node) (*disk.Partition, disk.Listing, error) {
	p, l, err := look(n)
	if p != nil || err != nil {
		return p, l, err
	}
	if mended, err := install.Mend(n, l); !mended || err != nil {
		return nil, l, err
	}
	return look(n)
}

func look(n self.Node) (*disk.Partition, disk.Listing, error) {
	if !n.IsOpen() {
		disk.Settle()
	}
	l, err := disk.List()
	if err != nil {
		return nil, l, err
	}
	found, err := l.Find(n.UUID("persist"))
	if err != nil || len(found) == 0 {
		return nil, l, err
	} else if len(found) > 1 {
		return nil, l, &nodeapi.RefusedError{
			Finding: "this node's partition is on more than one disk: " + disk.DisksOf(found),
			Remedy:  "Remove or wipe the copy that is out of date",
		}
	}
	return &found[0], l, nil
}
