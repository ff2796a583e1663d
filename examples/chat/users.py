"""The back end: one table, and a controller that knows nothing about models."""

from typing import Any

from sqlalchemy import Column, Engine, Enum, Executable, Integer, MetaData, Row, String, Table
from sqlalchemy.exc import IntegrityError

from toolwire import CreateDTO, ToolError, UpdateDTO, operation

users = Table(
    "users",
    MetaData(),
    Column("id", Integer, primary_key=True),
    Column("name", String(100), nullable=False),
    Column("email", String(254), nullable=False, unique=True),
    Column("role", Enum("admin", "user"), nullable=False, default="user"),
    Column("password_hash", String, info={"sensitive": True}),  # in no argument and no result
)


class UserController:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @operation(summary="List all users")
    def list_users(self) -> list[Row[Any]]:
        with self._engine.connect() as connection:
            return list(connection.execute(users.select()))

    @operation(summary="Create a user")
    def create_user(self, user: CreateDTO[users]) -> Row[Any]:
        return self._write(users.insert().values(**user).returning(users))

    @operation(summary="Change some fields of a user")
    def update_user(self, id: int, changes: UpdateDTO[users]) -> Row[Any]:
        if not changes:
            raise ToolError("Give at least one field to change.")
        update = users.update().where(users.c.id == id).values(**changes)
        return self._write(update.returning(users))

    @operation(summary="Delete a user", annotations={"destructiveHint": True})
    def delete_user(self, id: int) -> Row[Any]:
        return self._write(users.delete().where(users.c.id == id).returning(users))

    def _write(self, statement: Executable) -> Row[Any]:
        try:
            with self._engine.begin() as connection:
                row = connection.execute(statement).one_or_none()
        except IntegrityError:
            raise ToolError("Another user has that email address.") from None
        if row is None:
            raise ToolError("No user has that id.")
        return row
