package etcd

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
)

func filesWith(dir, text string) (found []string) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		// etcd deletes files meanwhile.
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(text)) {
			found = append(found, filepath.Base(path))
		}
		return nil
	})
	return found
}

func TestASecretThatWasOverwrittenLeavesEveryFile(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "a")
	client := c.connect(t, "a")
	await(t, client, "H")
	put := func(name, value string) {
		_, err := pb.NewKVClient(client.conn).Put(t.Context(), &pb.PutRequest{Key: []byte(registry + name), Value: []byte(value)})
		check(t, err)
	}
	wantForms := func(resource string, want ...Form) {
		t.Helper()
		got, err := client.Forms(t.Context(), resource)
		if check(t, err); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	const prefix = "k8s:enc:secretbox:v1:key:"
	for i := range 110 {
		put(fmt.Sprint("secrets/a/", i), prefix+"a:b")
	}
	put("secrets/z/last", "k8s\x00canary")
	put("secrets.example.com/z", "{}")
	wantForms("secrets", Form{"secrets", prefix}, Form{"secrets", ""})
	put("secrets/z/last", prefix)
	wantForms("", Form{"secrets.example.com", ""}, Form{"secrets", prefix})

	check(t, client.DropHistory(t.Context()))
	if left := filesWith(c.dir, "canary"); len(left) != 1 || filepath.Ext(left[0]) != ".wal" {
		t.Errorf("after the defragmentation it is in %v", left)
	}
	before, err := client.View(t.Context())
	check(t, err)
	check(t, client.TurnOverLog(t.Context()))
	eventually(t, func() error {
		if left := filesWith(c.dir, "canary"); left != nil {
			return fmt.Errorf("it is in %v", left)
		}
		return nil
	})
	if after, err := client.View(t.Context()); err != nil || after.Revision != before.Revision {
		t.Errorf("the revision went from %d to %d: %v", before.Revision, after.Revision, err)
	}
}
