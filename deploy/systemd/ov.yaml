storage:
  workspace: /var/lib/vikingbot
bot:
  gateway:
    # Without one, every user of this machine would be the operator.
    token: ${VIKINGBOT_TOKEN}
  # The model comes from OPENAI_API_KEY or ANTHROPIC_API_KEY, unless bot.agents names one.
  # `vikingbot init --print` tests a model and a channel, and prints their settings.
  # channels:
  #   - type: telegram
  #     token: ${TELEGRAM_TOKEN}
