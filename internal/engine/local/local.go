// Package local is the engine that works in this process.
package local

import (
	"context"
	"runtime"

	"github.com/laketune/laketune/internal/action"
	"github.com/laketune/laketune/internal/engine"
	"github.com/laketune/laketune/internal/target"
)

var (
	diskSpeed        = engine.Speed{SecondsPerStep: 0.05, SecondsPerFile: 0.0005, BytesPerSecond: 50 << 20}
	objectStoreSpeed = engine.Speed{SecondsPerStep: 1, SecondsPerFile: 0.005, BytesPerSecond: 25 << 20}
)

// transfers counts a rewrite's download, its upload, and the download that verifies it.
const transfers = 3

// Engine implements engine.Engine.
type Engine struct{}

// Traits implements engine.Engine.
func (Engine) Traits() engine.Traits {
	return engine.Traits{Name: "local", Tables: runtime.GOMAXPROCS(0)}
}

// Unavailable implements engine.Engine.
func (Engine) Unavailable(target.Table) error { return nil }

// Cost implements engine.Engine.
func (Engine) Cost(load engine.Load) engine.Cost {
	if load.RemoteStore {
		return engine.Cost{Seconds: objectStoreSpeed.Seconds(load), TransferBytes: transfers * load.Bytes}
	}
	return engine.Cost{Seconds: diskSpeed.Seconds(load)}
}

// Prepare implements engine.Engine.
func (Engine) Prepare(ctx context.Context, request action.Action, session *action.Session, terms action.Terms) (action.Work, error) {
	return request.Prepare(ctx, session, terms)
}
