package onnode

import "time"

// OutcomePath holds the latest Outcome since the node booted, if there is one.
const OutcomePath = "/run/liveboot/puppet.json"

// Result sums up a run.
type Result string

const (
	// Unchanged means that the node was as the manifest declares.
	Unchanged Result = "unchanged"
	// Drifted means that it was not, and was left so.
	Drifted Result = "drifted"
	// Changed means that Puppet changed it.
	Changed Result = "changed"
	// Failed means that Puppet could not run, or that a resource failed.
	Failed Result = "failed"
	// Skipped means that another run was going. It is never kept at OutcomePath.
	Skipped Result = "skipped"
)

// Outcome is what a node says of a run.
type Outcome struct {
	Result Result `json:"result"`
	// Tag and Commit are those of the checkout that ran, and are empty if none
	// did. While git is unreachable, Tag may be older than the declared one.
	Tag    string `json:"tag,omitempty"`
	Commit string `json:"commit,omitempty"`
	// At is when the run ended, by the node's clock.
	At time.Time `json:"at"`
	// Detail says why the run failed, or that it used the last checkout.
	Detail string `json:"detail,omitempty"`
}

func (o Outcome) String() string {
	text := string(o.Result)
	if o.Tag != "" {
		text += " at " + o.Tag
	}
	if o.Detail != "" {
		text += ": " + o.Detail
	}
	return text
}
