//! Shorthand for statements that many migrations make.

use sea_orm_migration::prelude::*;

pub fn index(table: &'static str, columns: &[&'static str]) -> IndexCreateStatement {
    let mut index = Index::create();
    index.name(format!("{table}_by_{}", columns.join("_and_"))).table(table);
    for column in columns {
        index.col(*column);
    }
    index
}

/// A row is deleted along with the row of `parent` whose `id` is in its `column`.
pub fn belongs_to(parent: &'static str, column: &'static str) -> ForeignKeyCreateStatement {
    ForeignKey::create().from_col(column).to(parent, "id").on_delete(ForeignKeyAction::Cascade).take()
}
