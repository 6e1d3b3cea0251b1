//! The rows of stored results.

pub mod result {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
    #[sea_orm(table_name = "stored_results")]
    pub struct Model {
        /// The handle. Later results have greater ids.
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: Uuid,
        pub subject: String,
        pub tool: String,
        /// Sealed: the JSONPath that made it of another result, or nothing.
        pub selection: Vec<u8>,
        pub pages: i64,
        /// What its pages take up as they are stored.
        pub bytes: i64,
        pub expires_at: i64,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

pub mod page {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
    #[sea_orm(table_name = "stored_pages")]
    pub struct Model {
        #[sea_orm(primary_key, auto_increment = false)]
        pub result_id: Uuid,
        /// From 1. Number 0 stands for the uncut JSON, and -1 is a file.
        #[sea_orm(primary_key, auto_increment = false)]
        pub number: i64,
        /// A `ToolResult`, encoded by the codec.
        pub sealed: Vec<u8>,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}
