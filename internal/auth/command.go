package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
)

const (
	commandTimeout = 2 * time.Minute
	// assumedLifetime is used for a token that does not state its expiry.
	assumedLifetime = refreshMargin + time.Minute
)

// tokenCommand is a shell command that prints a token, either bare or in the JSON of az account get-access-token.
// Errors never include the command or its output, since either may hold a secret.
type tokenCommand string

var bearerPattern = regexp.MustCompile(`^[\w.~+/-]+=*$`)

func (c tokenCommand) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	if c == "" {
		return azcore.AccessToken{}, errors.New("there is no command")
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	scope := strings.Join(options.Scopes, " ")
	audience := "pbi"
	if scope == StorageScope {
		audience = "storage"
	}
	command := shell(ctx, string(c))
	command.Env = append(os.Environ(), "LAKETUNE_TOKEN_SCOPE="+scope, "LAKETUNE_TOKEN_AUDIENCE="+audience)
	command.WaitDelay = time.Second
	output, err := command.Output()
	if err != nil {
		return azcore.AccessToken{}, fmt.Errorf("the command ended with %w", err)
	}
	return parseToken(strings.TrimSpace(strings.TrimPrefix(string(output), "\ufeff")))
}

func parseToken(output string) (azcore.AccessToken, error) {
	var printed struct {
		AccessToken string      `json:"accessToken"`
		ExpiresOn   json.Number `json:"expires_on"`
	}
	if json.Unmarshal([]byte(output), &printed) != nil {
		printed.AccessToken = strings.TrimPrefix(strings.Trim(output, `"`), "Bearer ")
	}
	if !bearerPattern.MatchString(printed.AccessToken) {
		return azcore.AccessToken{}, errors.New("the command printed something other than one token")
	}
	stated, _ := printed.ExpiresOn.Int64()
	expires := time.Unix(cmp.Or(ClaimsOf(printed.AccessToken).Expires, stated, time.Now().Add(assumedLifetime).Unix()), 0)
	if time.Until(expires) <= 0 {
		return azcore.AccessToken{}, fmt.Errorf("the token expired at %s", expires.UTC().Format(time.RFC3339))
	}
	return azcore.AccessToken{Token: printed.AccessToken, ExpiresOn: expires}, nil
}
