package engine

import (
	"bytes"
	"context"

	"github.com/laketune/laketune/internal/engine/sparkconnect"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/refusal"
)

// RunInSpark runs a job in a session of its own.
func RunInSpark(ctx context.Context, server *sparkconnect.Server, job Job) error {
	session := server.Open()
	defer session.Close(ctx)
	detail, err := runAll(ctx, session, verbatim("DESCRIBE DETAIL "+job.name()))
	if err != nil {
		return err
	}
	// The cluster resolves a path with its own disks, mounts and endpoints.
	if !bytes.Contains(detail, []byte(job.Metadata.ID)) {
		return refusal.New("%s sees another table at %s: give a location that means the same to both", server, job.Table.SparkPath())
	}
	_, err = runAll(ctx, session, job.Statements(finding.Spark))
	return err
}

// runAll gives the answer to the last statement.
func runAll(ctx context.Context, session *sparkconnect.Session, statements []string) (answer []byte, err error) {
	for _, statement := range statements {
		if answer, err = session.Run(ctx, statement); err != nil {
			break
		}
	}
	return answer, err
}
