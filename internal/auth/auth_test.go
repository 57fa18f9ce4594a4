//go:build !windows

package auth

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
)

// hourly numbers its tokens by the call that asked for them.
type hourly struct {
	calls int
	err   error
}

func (h *hourly) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	h.calls++
	return azcore.AccessToken{Token: fmt.Sprint(h.calls), ExpiresOn: time.Now().Add(time.Hour)}, h.err
}

func TestTokensAreReplacedBeforeTheyExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &hourly{}
		credential := &Credential{Method: CLI, source: source}
		wantToken(t, credential, StorageScope, "1")
		time.Sleep(54 * time.Minute)
		wantToken(t, credential, StorageScope, "1")
		time.Sleep(2 * time.Minute)
		wantToken(t, credential, StorageScope, "2")

		// The old token serves while the sign-in is down, which is not tried anew for each request.
		source.err = errors.New("down")
		time.Sleep(56 * time.Minute)
		wantToken(t, credential, StorageScope, "2")
		wantToken(t, credential, StorageScope, "2")
		time.Sleep(5 * time.Minute)
		if _, err := credential.Token(t.Context(), StorageScope); !errors.As(err, new(*Error)) {
			t.Errorf("an expired token gave %v", err)
		}
		source.err = nil
		time.Sleep(time.Minute)
		wantToken(t, credential, StorageScope, "5")
	})
}
