package database

// ConnectFormat is Connect as an older release does it.
var ConnectFormat = connectFormat
