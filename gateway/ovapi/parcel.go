package ovapi

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"strings"

	"vikingbot/memoryclient/resource"
)

// maxParcelBytes is room for an upload's text, as JSON.
const maxParcelBytes = 2 * resource.MaxUploadText

// pack makes an upload's ID, which holds all of it.
func pack(u resource.Upload) (string, error) {
	var id strings.Builder
	encoder := base64.NewEncoder(base64.RawURLEncoding, &id)
	packer, _ := gzip.NewWriterLevel(encoder, gzip.BestSpeed) // fails only for a level that there is not
	err := errors.Join(json.MarshalWrite(packer, u, jsontext.AllowInvalidUTF8(true)), packer.Close(), encoder.Close())
	return id.String(), err
}

// unpack holds an ID to the limits of a file that the caller could have sent,
// and stops reading where it passes one.
func unpack(id string) (u resource.Upload, err error) {
	unpacker, err := gzip.NewReader(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(id)))
	if err == nil {
		err = json.UnmarshalRead(io.LimitReader(unpacker, maxParcelBytes), &u, json.WithUnmarshalers(json.UnmarshalFromFunc(func(d *jsontext.Decoder, _ any) error {
			const inList = 2 // the lists are the upload's own fields
			if _, read := d.StackIndex(min(d.StackDepth(), inList)); read >= resource.MaxUploadEntries {
				return resource.ErrUploadSize
			}
			return errors.ErrUnsupported // which has it read as usual
		})))
	}
	text := 0
	for _, d := range u.Documents {
		text += len(d.Text)
	}
	if errors.Is(err, resource.ErrUploadSize) || text > resource.MaxUploadText {
		return u, notAdded(resource.ErrUploadSize)
	} else if err != nil {
		return u, invalid("temp_file_id is not what temp_upload answered.")
	}
	return u, nil
}
