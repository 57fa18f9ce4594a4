package auth

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strings"
)

// Claims are what a token says of itself. They are not verified, and serve only to explain and to refresh in time.
type Claims struct {
	Audience string `json:"aud"`
	Tenant   string `json:"tid"`
	User     string `json:"upn"`
	Guest    string `json:"unique_name"`
	App      string `json:"appid"`
	// Scopes are those that a user delegated, with spaces between them. An application's own token has none.
	Scopes  string `json:"scp"`
	Expires int64  `json:"exp"`
}

// ClaimsOf gives no claims for a token that is not a JWT.
func ClaimsOf(token string) (claims Claims) {
	if parts := strings.Split(token, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
		_ = json.Unmarshal(payload, &claims)
	}
	return claims
}

// Identity names the user or the application, or is empty.
func (c Claims) Identity() string {
	if user := cmp.Or(c.User, c.Guest); user != "" || c.App == "" {
		return user
	}
	return "application " + c.App
}
