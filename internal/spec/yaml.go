package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits on what a YAML text may stand for, once its aliases are written out.
const (
	MaxExpandedBytes = 2 << 20
	MaxNesting       = 100
)

// yamlDocuments reads a text that is meant for Kubernetes.
func yamlDocuments(text string) ([][]byte, error) { return readDocuments(text, kubernetesScalar) }

// readDocuments returns, as JSON with sorted keys, each document that holds more than
// comments. It reads to the end of the text, and with an error returns the documents before it.
func readDocuments(text string, scalar func(*yaml.Node) (json.RawMessage, error)) ([][]byte, error) {
	return (&expander{scalar: scalar, limit: MaxExpandedBytes}).documents(text)
}

// ManifestDocuments is yamlDocuments with a limit of its own, since a chart can be far larger than a patch.
func ManifestDocuments(text string, limit int) ([][]byte, error) {
	return (&expander{scalar: kubernetesScalar, limit: limit}).documents(text)
}

func (e *expander) documents(text string) (documents [][]byte, err error) {
	roots, unread := parseDocuments(unixText(text))
	for _, root := range roots {
		document, err := e.value(root, 0)
		if err != nil {
			return documents, err
		}
		if string(document) != "null" {
			documents = append(documents, document)
		}
	}
	return documents, unread
}

func parseDocuments(text string) (roots []*yaml.Node, err error) {
	// JSON allows escapes and characters that YAML does not.
	if json.Valid([]byte(text)) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		root, err := parseJSON(decoder, text, &position{line: 1})
		if err != nil {
			return nil, err
		}
		return []*yaml.Node{root}, nil
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return roots, nil
		case err != nil:
			return roots, explain(err, text)
		}
		roots = append(roots, document.Content...)
	}
}

// pastingFaults are hard to see, and the library's errors do not name them.
var pastingFaults = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile("(?m)^```"), "has a Markdown fence; remove it"},
	{regexp.MustCompile(`(?m)(^ *-?|:)\x{a0}`), "has a no-break space; type a plain one"},
	{regexp.MustCompile(`(?m)^ *\t`), "is indented with a tab; use spaces"},
}

func explain(err error, text string) error {
	if strings.Contains(err.Error(), "<document start>") {
		return fmt.Errorf("%w: text follows the end of a document; indent all its top-level keys alike, and put a line of --- between documents", err)
	}
	for _, fault := range pastingFaults {
		if at := fault.pattern.FindStringIndex(text); at != nil {
			return fmt.Errorf("%w. Line %d %s", err, 1+strings.Count(text[:at[0]], "\n"), fault.advice)
		}
	}
	return err
}

type position struct{ offset, line int }

// jsonNumber is the tag of a number that was read from JSON.
const jsonNumber = "json number"

// parseJSON gives the next value the form that it would have in YAML.
func parseJSON(decoder *json.Decoder, text string, at *position) (*yaml.Node, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	end := int(decoder.InputOffset())
	*at = position{end, at.line + strings.Count(text[at.offset:end], "\n")}
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token), Line: at.line}
	switch token.(type) {
	case nil:
		n.Value = "null"
	case string:
		n.Style = yaml.DoubleQuotedStyle
	case json.Number:
		n.Tag = jsonNumber
	case json.Delim:
		if n.Kind = yaml.SequenceNode; n.Value == "{" {
			n.Kind = yaml.MappingNode
		}
		for decoder.More() {
			child, err := parseJSON(decoder, text, at)
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, child)
		}
		_, err = decoder.Token()
	}
	return n, err
}
