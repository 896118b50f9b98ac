//go:build linux

package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
)

const notYetRun outcome = "not yet run"

// printTable reports whether every scenario has passed.
func printTable(out io.Writer, scenarios []*scenario, logs store) bool {
	count := map[outcome]int{}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nSCENARIO\tRESULT\tTIME\tNOTE")
	for _, s := range scenarios {
		shown, took := notYetRun, "-"
		if s.result.Outcome != "" {
			took = s.result.Took.Round(time.Second).String()
		}
		var notes []string
		switch s.result.Outcome {
		case passed:
			shown = passed
		case failed:
			shown, notes = failed, []string{"see " + logs.log(s.name)}
		case skipped:
			notes = []string{"skipped, see " + logs.log(s.name)}
		case partlyRun:
			notes = []string{"only some subtests ran, and none failed"}
		}
		if last := s.lastPass; shown != passed && last.Outcome == passed {
			notes = append(notes, fmt.Sprintf("last passed %s on %s, in %s",
				last.Ended.Local().Format("2006-01-02 15:04"), last.Commit, last.Took.Round(time.Second)))
		}
		count[shown]++
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", s.name, shown, took, strings.Join(notes, "; "))
	}
	fmt.Fprintf(table, "\n%d passed, %d failed, %d not yet run\n", count[passed], count[failed], count[notYetRun])
	return table.Flush() == nil && count[passed] == len(scenarios)
}
