// Command testreport turns the output of go test -json into a short report that
// ends with the skipped tests and their reasons. With LIVEBOOT_NO_SKIP set, a
// skip fails the run.
package main

import (
	"flag"
	"fmt"
	"os"
)

func main() {
	r := report{out: os.Stdout, noSkip: os.Getenv("LIVEBOOT_NO_SKIP") != ""}
	flag.StringVar(&r.journey, "journey", "", "a long test that must be among those run, and whose output is shown as it comes")
	flag.StringVar(&r.journeySkipped, "journey-skipped", "", "why that test was left out, if it was")
	flag.Parse()
	if err := r.run(os.Stdin); err != nil {
		fmt.Println("FAIL:", err)
		os.Exit(1)
	}
}
