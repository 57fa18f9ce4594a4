package auth

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strings"
)

// Claims holds a JWT's claims. They are not verified, and are used only for messages and to schedule a refresh.
type Claims struct {
	Audience string `json:"aud"`
	Tenant   string `json:"tid"`
	User     string `json:"upn"`
	Guest    string `json:"unique_name"`
	App      string `json:"appid"`
	// Scopes is the space-separated list of delegated scopes. An application's own token has none.
	Scopes  string `json:"scp"`
	Expires int64  `json:"exp"`
}

// ClaimsOf returns a token's claims. They are empty if the token is not a JWT.
func ClaimsOf(token string) (claims Claims) {
	if parts := strings.Split(token, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
		_ = json.Unmarshal(payload, &claims)
	}
	return claims
}

// Identity returns the name of the user or the application, or "" if it is unknown.
func (c Claims) Identity() string {
	if user := cmp.Or(c.User, c.Guest); user != "" || c.App == "" {
		return user
	}
	return "application " + c.App
}
