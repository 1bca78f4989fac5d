package tools

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"strings"
	"time"

	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/web"
	"vikingbot/memoryclient"
)

const paintingTimeout = 5 * time.Minute

// An imageOrder is an edit if it has files, which are by the name of their field.
type imageOrder struct {
	prompt, size, quality string
	count                 int
	files                 map[string]identity.File
}

// A painter speaks OpenAI's Images API.
type painter struct {
	server configs.Credential
	public *web.Client
}

// paint returns the pictures, and what they cost even if they cannot be used.
func (p painter) paint(ctx context.Context, order imageOrder) (pictures []identity.File, tokens int, err error) {
	ctx, cancel := context.WithTimeout(ctx, paintingTimeout)
	defer cancel()
	request, err := p.request(ctx, order)
	if err != nil {
		return nil, 0, err
	}
	var answer struct {
		Data []struct {
			Bytes []byte `json:"b64_json"`
			URL   string `json:"url"`
		}
		Usage struct {
			Tokens int `json:"total_tokens"`
		}
	}
	err = askService(request, int64(order.count)*web.MaxBytes, &answer)
	if said, ok := errors.AsType[complaint](err); ok && (p.server.APIKey == "" || !strings.Contains(string(said), p.server.APIKey)) {
		return nil, 0, errors.New(memoryclient.Indent(memoryclient.Clip(string(said), 400)))
	} else if status, ok := errors.AsType[web.StatusError](err); ok {
		return nil, 0, status
	} else if err != nil {
		return nil, 0, err
	}
	if len(answer.Data) == 0 {
		return nil, 0, errors.New("the server's answer is empty")
	}
	pictures = make([]identity.File, min(len(answer.Data), order.count))
	tokens = cmp.Or(max(answer.Usage.Tokens, 0), len(pictures)*tokensPerPicture)
	for i := range pictures {
		data := answer.Data[i].Bytes
		if len(data) == 0 {
			data, err = p.download(ctx, answer.Data[i].URL, request.URL)
		}
		if err == nil {
			pictures[i], err = pictureFile(data)
		}
		if err != nil {
			return nil, tokens, fmt.Errorf("what the server sent cannot be used: %w", err)
		}
	}
	return pictures, tokens, nil
}

// request leaves out response_format, which OpenAI's models refuse.
func (p painter) request(ctx context.Context, order imageOrder) (*http.Request, error) {
	fields := map[string]any{"model": p.server.Model, "prompt": order.prompt, "n": order.count, "size": order.size, "quality": order.quality}
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == "" })
	maps.Copy(fields, p.server.ExtraBody)
	var body bytes.Buffer
	var err error
	endpoint, kind := "/images/generations", "application/json"
	if len(order.files) == 0 {
		err = json.NewEncoder(&body).Encode(fields)
	} else {
		form := multipart.NewWriter(&body)
		endpoint, kind, err = "/images/edits", form.FormDataContentType(), fillForm(form, fields, order.files)
	}
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.server.APIBase+endpoint, &body)
	if err != nil {
		return nil, web.ErrURL
	}
	request.Header.Set("Content-Type", kind)
	if p.server.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+p.server.APIKey)
	}
	for name, value := range p.server.ExtraHeaders {
		request.Header.Set(name, value)
	}
	return request, nil
}

func fillForm(form *multipart.Writer, fields map[string]any, files map[string]identity.File) error {
	for name, value := range fields {
		if err := form.WriteField(name, fmt.Sprint(value)); err != nil {
			return err
		}
	}
	for name, file := range files {
		part, err := form.CreatePart(textproto.MIMEHeader{
			"Content-Disposition": {multipart.FileContentDisposition(name, file.Name)}, "Content-Type": {file.Type},
		})
		if err == nil {
			_, err = part.Write(file.Data)
		}
		if err != nil {
			return err
		}
	}
	return form.Close()
}

// download gets a picture from a public address, or from the server itself.
func (p painter) download(ctx context.Context, address string, server *url.URL) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || request.URL.Host != server.Host {
		file, err := p.public.Download(ctx, address)
		return file.Data, err
	}
	response, err := services.Do(request)
	if err != nil {
		return nil, web.Explain(ctx, err)
	}
	defer response.Body.Close()
	data, err := web.Body(response, web.MaxBytes)
	if err != nil {
		return nil, web.Explain(ctx, err)
	}
	return data, nil
}
