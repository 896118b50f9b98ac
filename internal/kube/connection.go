package kube

import "net/http"

// Connection is what it takes to make another client of the same API server.
type Connection struct {
	URL  string
	HTTP *http.Client
}

// Connection returns the client's own, which lasts as long as it does.
func (c *Client) Connection() Connection { return Connection{URL: "https://" + c.server, HTTP: c.http} }
