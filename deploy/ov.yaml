# The image's own settings. Mount a folder with yours at /etc/vikingbot.
storage:
  workspace: /var/lib/vikingbot
bot:
  gateway:
    host: 0.0.0.0
    token: ${VIKINGBOT_TOKEN}
  log:
    format: json
