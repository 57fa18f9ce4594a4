// Package sparkconnect runs SQL on a Spark cluster. It speaks just three of Spark Connect's calls, and reads no
// message of theirs, so net/http's HTTP/2 serves in place of gRPC, the generated messages and Arrow.
package sparkconnect

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

const (
	// graceTime bounds connecting, and the calls that stop work.
	graceTime = 20 * time.Second
	// keptBytes is how much of an answer is kept. That of a long statement is mostly reports of its progress.
	keptBytes = 4 << 20
)

// Session holds settings from one statement to the next. It is for one goroutine.
type Session struct {
	server *Server
	// identity is the session's id and its user, with which each request starts.
	identity []byte
	// reached says that the server has answered before, so that a failure is not the fault of the URL.
	reached bool
}

// field encodes a string or a message in protobuf. The numbers are those of Spark's base.proto and commands.proto.
func field[Content string | []byte](number uint64, content Content) []byte {
	const lengthDelimited = 2
	encoded := binary.AppendUvarint(nil, number<<3|lengthDelimited)
	return append(binary.AppendUvarint(encoded, uint64(len(content))), content...)
}

// interruptAll is InterruptRequest's interrupt_type (4), set to INTERRUPT_TYPE_ALL (1).
var interruptAll = []byte{4 << 3, 1}

// Open makes no request: the server starts a session with its first statement.
func (s *Server) Open() *Session {
	return &Session{server: s, identity: slices.Concat(field(1, uuid.NewString()), field(2, field(1, s.user)))}
}

// Run runs a command to its end, or interrupts it when ctx ends. It never sends one twice. The answer is undecoded,
// but the strings of the command's result stand in it as they are.
func (s *Session) Run(ctx context.Context, statement string) ([]byte, error) {
	plan := field(2, field(5, field(1, statement))) // Plan.command, Command.sql_command, SqlCommand.sql
	answer, err := s.call(ctx, "ExecutePlan", field(3, plan), field(4, "laketune"))
	if err == nil || ctx.Err() == nil {
		return answer, err
	}
	if err := s.tidy(ctx, "Interrupt", interruptAll); err != nil {
		return nil, fmt.Errorf("interrupted, but the statement may still be running: %s", err.Error())
	}
	return nil, ctx.Err()
}

// Close frees the session. A server that misses this, or is too old for it, expires the session by itself.
func (s *Session) Close(ctx context.Context) {
	_ = s.tidy(ctx, "ReleaseSession")
	s.server.client.CloseIdleConnections()
}

func (s *Session) tidy(ctx context.Context, method string, fields ...[]byte) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), graceTime)
	defer cancel()
	_, err := s.call(ctx, method, fields...)
	return err
}

func (s *Session) call(ctx context.Context, method string, fields ...[]byte) ([]byte, error) {
	server, message := s.server, slices.Concat(s.identity, slices.Concat(fields...))
	frame := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
	to := server.endpoint.JoinPath("spark.connect.SparkConnectService", method)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.String(), bytes.NewReader(frame))
	if err != nil {
		return nil, err
	}
	request.Header = server.header.Clone()
	response, err := server.client.Do(request)
	if err != nil && s.reached {
		return nil, fmt.Errorf("the connection to %s broke, and the statement may have run: %w", server, err)
	}
	if err != nil {
		return nil, fmt.Errorf("no answer from %s: check --spark-url, and its use_ssl: %w", server, err)
	}
	defer response.Body.Close()
	s.reached = true
	answer, err := io.ReadAll(io.LimitReader(response.Body, keptBytes))
	if err == nil {
		_, err = io.Copy(io.Discard, response.Body)
	}
	if err != nil {
		return nil, fmt.Errorf("the connection to %s broke, and the statement may have run: %w", server, err)
	}
	return answer, server.failureIn(response)
}

// failureIn reads gRPC's status, which is among the headers if no message came before it.
func (s *Server) failureIn(response *http.Response) error {
	const ok, permissionDenied, unauthenticated = "0", "7", "16"
	status := cmp.Or(response.Trailer.Get("Grpc-Status"), response.Header.Get("Grpc-Status"))
	message := cmp.Or(response.Trailer.Get("Grpc-Message"), response.Header.Get("Grpc-Message"), response.Status)
	if decoded, err := url.PathUnescape(message); err == nil {
		message = decoded
	}
	message, _, _ = strings.Cut(strings.TrimSpace(s.redact(message)), "\n")
	switch {
	case status == ok:
		return nil
	case status == permissionDenied || status == unauthenticated ||
		response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden:
		return fmt.Errorf("%s did not let us in (%s): check the token in --spark-url", s, message)
	case status == "":
		return fmt.Errorf("%s did not answer as Spark Connect does (%s): check --spark-url", s, message)
	}
	return fmt.Errorf("the statement failed in Spark: %s", message)
}
