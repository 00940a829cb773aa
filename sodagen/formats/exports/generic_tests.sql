{# The generic tests that `sodagen dbt` uses. It writes this file only if it is missing, or with --force.

   The first two give one row with a `value`, which `warn_if` and `error_if` judge.
   In their SQL, ${start} stands for the start of the period. #}

{# An aggregate of the period's rows. If there are none, it may have no value, and then nothing is judged. #}
{% test sodagen_metric(model, expression, rows='1 = 1', start='', column_name=none) %}
select value
from (
    select {{ expression | replace('${start}', start) }} as value, count(*) as row_count
    from {{ model }}
    where {{ rows }}
) as measured
where value is not null or row_count > 0
{% endtest %}

{# A query for one number. #}
{% test sodagen_query(model, query, start='', column_name=none) %}
select (
    {{ query | replace('${start}', start) }}
) as value
{% endtest %}

{# One row for each column that is gone or has another type. `columns` has names, each perhaps with a type. #}
{% test sodagen_columns(model, columns) %}
{% set found = {} %}
{% for column in (adapter.get_columns_in_relation(model) if execute else []) %}
    {% do found.update({column.name: column.dtype | lower}) %}
{% endfor %}
select problem from (
    select '' as problem
    {% for name, type in columns if name not in found or (type and type != found[name]) %}
    union all select 'Column {{ name | replace("'", "") | replace("\\", "") }} is gone or has another type'
    {% endfor %}
) as problems
where problem <> ''
{% endtest %}
