// Package tftp sends a file from memory, as RFC 1350 describes, with the options
// blksize and tsize. Each transfer has a connected socket, which makes a block
// much cheaper than in a general server.
package tftp

import (
	"encoding/binary"
	"errors"
	"strconv"
	"strings"
)

const (
	opRead = iota + 1
	opWrite
	opData
	opAck
	opError
	opOptionAck
)

const (
	// HeaderBytes precede the data of a block.
	HeaderBytes = 4
	// plainBlockSize holds unless both sides agree on another.
	plainBlockSize = 512
)

// Request is a client's first packet.
type Request struct {
	Path string
	// Upload is set if the client wants to write the file.
	Upload bool

	netascii, wantsSize bool
	// blockSize is zero unless the client asked for one that can be used.
	blockSize int
}

// ParseRequest ignores padding, and options that it does not know. A client whose
// windowsize or timeout goes unanswered does without.
func ParseRequest(packet []byte) (Request, error) {
	op, rest := operation(packet)
	fields := strings.Split(string(rest), "\x00")
	if op != opRead && op != opWrite || len(fields) < 2 {
		return Request{}, errors.New("not a TFTP request")
	}
	r := Request{Path: fields[0], Upload: op == opWrite, netascii: strings.EqualFold(fields[1], "netascii")}
	for options := fields[2:]; len(options) >= 2; options = options[2:] {
		switch strings.ToLower(options[0]) {
		case "tsize":
			r.wantsSize = true
		case "blksize":
			if size, err := strconv.Atoi(options[1]); err == nil && size >= plainBlockSize {
				r.blockSize = size
			}
		}
	}
	return r, nil
}

// agree returns the size of a block, and the packet that says so. That is nil if
// the client asked for nothing that is granted.
func (r Request) agree(fileSize, maxBlockSize int) (blockSize int, packet []byte) {
	var options string
	blockSize = max(min(r.blockSize, maxBlockSize), plainBlockSize)
	if r.blockSize != 0 {
		options += "blksize\x00" + strconv.Itoa(blockSize) + "\x00"
	}
	// The size of a text is not known until it has been translated.
	if r.wantsSize && !r.netascii {
		options += "tsize\x00" + strconv.Itoa(fileSize) + "\x00"
	}
	if options == "" {
		return blockSize, nil
	}
	return blockSize, append([]byte{0, opOptionAck}, options...)
}

func operation(packet []byte) (op uint16, rest []byte) {
	if len(packet) < 2 {
		return 0, nil
	}
	return binary.BigEndian.Uint16(packet), packet[2:]
}
