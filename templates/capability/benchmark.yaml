{% set aim = ("Lower " if settings.better == "lower" else "Raise ") ~ settings.metric ~ " by experiment" %}
{% set end = " as far as it goes" if settings.target is none else " to " ~ settings.target|figure %}
objective: {{ (aim ~ end ~ ", as measured by `" ~ command ~ "`")|json }}
non_goals:
  - Changing what is measured, or making the code behave differently when it is measured
{% if protect %}
protect:
{% for glob in protect %}
  - {{ glob|json }}
{% endfor %}
{% endif %}
{# With no check that the code is still right, the audit asks the owner. #}
{% if check %}
accept:
  - {{ check|json }}
{% endif %}
