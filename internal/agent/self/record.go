//go:build linux

package self

import (
	"fmt"
	"os"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
)

// RecordFile is the record's name in the store.
const RecordFile = "record.json"

// Owns is true if a record is this node's.
func (n Node) Owns(r nodeapi.Record) bool { return r.ClusterID == n.ClusterID && r.Name == n.Name }

// Record fails unless the store has this node's record.
func (n Node) Record() (nodeapi.Record, error) {
	text, err := os.ReadFile(n.Store() + "/" + RecordFile)
	if err != nil {
		return nodeapi.Record{}, err
	}
	r, err := persist.DecodeRecord(text)
	if err == nil && !n.Owns(r) {
		err = fmt.Errorf("the record is that of node %s of cluster %s", r.Name, r.ClusterID)
	}
	return r, err
}

// SaveRecord replaces the record, or leaves the old one whole.
func (n Node) SaveRecord(r nodeapi.Record) error {
	if !n.Owns(r) {
		return fmt.Errorf("the record is not that of node %s of cluster %s", n.Name, n.ClusterID)
	}
	text, err := persist.EncodeRecord(r)
	if err != nil {
		return err
	}
	if err := sys.WriteFile(n.Store()+"/"+RecordFile, string(text), 0o600); err != nil {
		return err
	}
	// This takes the change past the journal, which is not replayed when a claim reads whose partition this is.
	return sys.SyncFS(n.Store())
}
