package spec

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Programs differ on what a value without quotes is. Each text is read as the program that it is meant for would.

// kubernetesWords are the booleans of YAML 1.1, which the library takes for text.
var kubernetesWords = regexp.MustCompile(`^(?:(y|Y|yes|Yes|YES|on|On|ON)|n|N|no|No|NO|off|Off|OFF)$`)

func kubernetesScalar(n *yaml.Node) (json.RawMessage, error) {
	if match := kubernetesWords.FindStringSubmatch(n.Value); match != nil && (n.Style == 0 || n.Tag == "!!bool") {
		return marshal(match[1] != ""), nil
	}
	if n.Tag == "!!timestamp" {
		return marshal(n.Value), nil
	}
	if n.Tag == jsonNumber {
		n = &yaml.Node{Kind: yaml.ScalarNode, Value: n.Value, Line: n.Line}
	}
	// The library's errors would quote the value.
	var value any
	if n.Decode(&value) != nil {
		return nil, fmt.Errorf("line %d: a value does not fit its tag %s", n.Line, n.Tag)
	}
	text, err := json.Marshal(value)
	if err != nil {
		return nil, notFinite(n)
	}
	return text, nil
}

func notFinite(n *yaml.Node) error {
	return fmt.Errorf("line %d: a number is not finite, so JSON cannot hold it; if it is text, quote it", n.Line)
}

var (
	rubyInteger   = regexp.MustCompile(`^[-+]?(0b_*[01][01_]*|0[0-7_]*|[1-9](_?[0-9])*|0x_*[0-9a-fA-F][0-9a-fA-F_]*)$`)
	rubyFloat     = regexp.MustCompile(`^[-+]?([0-9][0-9_]*\.[0-9]*|\.[0-9]+)([eE][-+][0-9]+)?$`)
	rubyNotFinite = regexp.MustCompile(`(?i)^([-+]?\.inf|\.nan)$`)
)

// hieraScalar follows Ruby, except that 12:30, 80,443, :name and dates stay text.
func hieraScalar(n *yaml.Node) (json.RawMessage, error) {
	if n.Style != 0 && n.Tag != "!!float" {
		return kubernetesScalar(n)
	}
	digits := strings.ReplaceAll(n.Value, "_", "")
	switch {
	case rubyInteger.MatchString(n.Value) && n.Style == 0:
		integer, _ := new(big.Int).SetString(digits, 0) // the pattern has only forms that it reads
		return marshal(integer), nil
	case rubyFloat.MatchString(n.Value), n.Tag == jsonNumber, n.Style != 0:
		float, err := strconv.ParseFloat(digits, 64)
		if err != nil || math.IsInf(float, 0) || math.IsNaN(float) {
			return nil, notFinite(n)
		}
		text := marshal(float)
		if !strings.ContainsAny(string(text), ".e") {
			text = append(text, ".0"...)
		}
		return text, nil
	case rubyNotFinite.MatchString(n.Value):
		return nil, notFinite(n)
	}
	switch strings.ToLower(n.Value) {
	case "", "~", "null":
		return json.RawMessage("null"), nil
	case "true", "yes", "on":
		return marshal(true), nil
	case "false", "no", "off":
		return marshal(false), nil
	}
	return marshal(n.Value), nil
}
